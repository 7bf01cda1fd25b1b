"""Pairing, counts and causes: pure functions on tables, with no I/O and no engine."""
