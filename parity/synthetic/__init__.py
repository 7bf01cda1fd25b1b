"""Makes recordings on an engine, for `parity record`."""
