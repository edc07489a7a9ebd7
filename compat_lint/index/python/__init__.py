"""Python modules, their scopes, and the references between them."""
