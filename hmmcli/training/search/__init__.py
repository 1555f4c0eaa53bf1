"""The search for the best model of a size, since a single start seldom finds it."""
