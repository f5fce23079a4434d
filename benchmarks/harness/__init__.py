"""What the benchmarks share: timing, data and tables of results."""
