"""Vectors for star networks, trained on a planned curriculum."""
