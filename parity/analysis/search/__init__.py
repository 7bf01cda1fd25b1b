"""Experiments with an engine's settings, which `fit`, `sweep` and `explain --mend` share."""
