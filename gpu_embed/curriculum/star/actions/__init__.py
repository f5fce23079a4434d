"""The actions of a star network, a kind to a file."""
