"""Says where a battle goes wrong, and why."""
