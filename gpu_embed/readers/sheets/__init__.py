"""A table of typed cells, from any source."""
