"""Low-bit codes for attributed networks."""
