"""The figures of a policy."""
