"""Sets runs against each other: compare, check, sweep and bisect."""
