"""Classifiers and regressors on a run's vectors and on the data behind them."""
