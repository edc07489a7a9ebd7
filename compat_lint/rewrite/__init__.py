"""Carry out a prune plan."""
