"""Other libraries' methods, at their good settings."""
