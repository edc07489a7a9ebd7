"""Proofs for C++."""
