"""Networks, ids and labels; readers; named and generated datasets."""
