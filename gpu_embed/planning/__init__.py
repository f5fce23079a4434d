"""Plans a sequence of actions. It sees action numbers and scores, and nothing of what they stand for."""
