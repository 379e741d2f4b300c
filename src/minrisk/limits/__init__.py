"""Limits: their text, their tables, and the verdict on a measured rate."""
