"""Find where a file uses the names and headers of a subject."""
