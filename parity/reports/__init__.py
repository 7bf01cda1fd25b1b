"""Everything people read, drawn from saved results alone."""
