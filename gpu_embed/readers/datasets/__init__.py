"""Public datasets by name."""
