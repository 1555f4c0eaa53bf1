"""Learning from labels: counting, smoothing, and guessing at unseen words."""
