"""From sequences to models: counting, smoothing, Baum-Welch, and the search over starts."""
