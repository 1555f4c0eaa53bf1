"""Models, sequences and results as files: what programs read."""
