"""The edits to Python."""
