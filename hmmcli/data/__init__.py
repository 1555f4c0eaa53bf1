"""Sequences, and what they are in a model's terms."""
