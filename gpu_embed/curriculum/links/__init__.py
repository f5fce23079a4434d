"""Finding missing links: planned meta-paths, closeness and factors, joined by a ranker."""
