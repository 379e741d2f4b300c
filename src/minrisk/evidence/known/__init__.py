"""Class distributions that the user states instead of fitting."""
