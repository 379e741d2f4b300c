"""Bounds, intervals and tests, on plain numbers."""
