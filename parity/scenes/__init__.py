"""Scenes: battles of a few plays, on which an engine is held to a reference."""
