"""The default moves of a star network, which are linear in each centre's edges."""
