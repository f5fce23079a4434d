"""The hot operations in batched torch, Triton and Numba, and the choice of back end."""
