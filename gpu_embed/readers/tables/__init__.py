"""Tables whose columns have roles, related tables, and how features and labels are joined to their rows."""
