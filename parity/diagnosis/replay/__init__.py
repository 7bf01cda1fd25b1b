"""The corrected replay: it plays, notes each slip, puts the engine right, and keeps the rows."""
