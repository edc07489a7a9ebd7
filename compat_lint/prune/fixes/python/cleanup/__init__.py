"""What follows in Python once checks are settled. Each module is one step of the cleanup."""
