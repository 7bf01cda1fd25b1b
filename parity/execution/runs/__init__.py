"""Makes a saved run, and reads and writes its files."""
