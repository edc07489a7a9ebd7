"""The rules, and what filters their findings."""
