"""Networks, ids and labels, as plain immutable values."""
