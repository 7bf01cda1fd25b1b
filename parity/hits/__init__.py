"""Who can have dealt a hit: one model over one set of card data, for the builder and the diagnosis."""
