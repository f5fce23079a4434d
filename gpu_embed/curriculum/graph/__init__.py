"""The moves of any graph: views along meta-paths, side by side."""
