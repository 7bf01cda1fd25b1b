"""One battle, for a browser or for royaleviser."""
