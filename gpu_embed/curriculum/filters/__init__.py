"""Graph filters: the scorers among which a recommender's planner chooses."""
