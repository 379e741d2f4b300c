"""Evidence about an unknown number."""
