"""The one judge of a mistake, and its rules."""
