"""Analyse, fix and validate, again and again, until nothing is left to do."""
