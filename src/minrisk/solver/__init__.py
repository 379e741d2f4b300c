"""Finding the table W that a goal asks for, and certifying it."""
