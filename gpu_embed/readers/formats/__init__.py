"""Other libraries' graphs and matrices, as objects and as files."""
