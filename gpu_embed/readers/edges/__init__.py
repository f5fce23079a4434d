"""Files of edges, and which of their columns is what."""
