"""What the user and the shipped data say: settings, subjects and the rule catalogue."""
