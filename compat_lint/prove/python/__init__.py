"""Proofs for Python."""
