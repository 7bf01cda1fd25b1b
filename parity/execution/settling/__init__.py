"""Settles what a recording leaves open about a play: its tick in a gap, its level, its tile, its form or its turn."""
