"""The run folder, its checkpoints, and the running of a trainer to its end."""
