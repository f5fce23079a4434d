"""Vectors and codes under the user's ids: search, predictions, the run folder and exports."""
