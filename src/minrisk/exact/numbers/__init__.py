"""The figures of a problem whose unknown is a number with a known prior, or is given by draws."""
