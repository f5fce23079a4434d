"""Tables whose columns have roles, related tables, and the features and labels beside them."""
