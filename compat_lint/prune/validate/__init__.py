"""Hold each edited file against a plain model that shares no code with the fixes."""
