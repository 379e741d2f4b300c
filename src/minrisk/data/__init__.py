"""Rows, their labels and weights, and every way of splitting them."""
