"""Text files: opening them, their dialects, and their rows."""
