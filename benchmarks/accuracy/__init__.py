"""Scores beside the peers'."""
