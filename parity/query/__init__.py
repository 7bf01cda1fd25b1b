"""SQL over a saved run."""
