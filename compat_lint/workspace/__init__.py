"""The project's files: their list, their texts with the edits so far, and the one write."""
