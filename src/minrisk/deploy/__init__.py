"""Policies in production: as SQL, and on Spark."""
