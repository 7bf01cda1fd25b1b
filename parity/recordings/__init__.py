"""One reader per recording format. A reader never plays anything."""
