"""A policy that orders tests: its tree, its bands, its exact figures, and the working of one step."""
