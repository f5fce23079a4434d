"""Time and memory beside the peers', and as the data grows."""
