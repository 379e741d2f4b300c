"""Loss, prior, posterior and rule: the mathematics on arrays."""
