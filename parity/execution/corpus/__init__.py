"""Brings recordings to fixtures, and says how far the engine can play each."""
