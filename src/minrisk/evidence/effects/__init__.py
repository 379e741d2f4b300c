"""Evidence about an outcome that the action changes."""
