"""Matrices, labels, features and other libraries' graphs, in each form that they come in."""
