"""Float vectors and packed codes under their ids: search and exports."""
