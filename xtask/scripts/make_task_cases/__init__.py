"""Tiny models with random weights, exported as users export theirs, and transformers' answers."""
