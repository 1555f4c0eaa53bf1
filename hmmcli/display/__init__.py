"""Rich tables, progress and plots: what people look at."""
