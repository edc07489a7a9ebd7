"""Interpret a pure subset of expressions at probe versions, for both languages."""
