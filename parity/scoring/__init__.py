"""Pairing and counts: pure functions on tables, with no I/O and no engine."""
