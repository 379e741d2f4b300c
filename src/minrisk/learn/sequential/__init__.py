"""Tests as the caller gives them, and learning from labelled rows which to order."""
