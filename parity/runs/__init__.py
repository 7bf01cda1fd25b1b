"""Plays and scores a corpus; the cache, saved runs and their comparison."""
