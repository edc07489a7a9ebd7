"""The list of what an edit may rest on. Anything that is not on it is refused."""
