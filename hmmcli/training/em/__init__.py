"""Baum-Welch: the corpus and its E-step, priors, and one run of updates."""
