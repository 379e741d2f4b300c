"""Evidence of which some must be ordered first: tests with known distributions, and tests learnt from rows."""
