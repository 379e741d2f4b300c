"""Learning from labelled rows which tests to order."""
