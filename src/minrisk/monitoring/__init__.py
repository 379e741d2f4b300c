"""A policy in service: whether it is still right, and what to do if not."""
