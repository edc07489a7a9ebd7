"""The modules, names and headers that each release of a subject has."""
