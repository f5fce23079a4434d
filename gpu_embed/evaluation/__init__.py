"""Splits, F1, link AUC and comparisons of methods."""
