"""The models that a predictor blends."""
