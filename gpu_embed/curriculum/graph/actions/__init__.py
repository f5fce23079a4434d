"""The actions of a graph, a kind to a file."""
