"""A rule's working, its words and its geometry."""
