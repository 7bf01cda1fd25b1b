"""Keeps what was played, and serves it only while the engine would play it again."""
