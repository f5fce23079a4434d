"""The actions of a recommender, a kind to a file."""
