"""Sets runs against each other: compare, check and bisect."""
