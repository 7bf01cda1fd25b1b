"""Experiments with an engine's settings: fit, mend and sweep."""
