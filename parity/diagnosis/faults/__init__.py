"""From slips to mistakes, and from mistakes to ranked faults."""
