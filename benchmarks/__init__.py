"""Measurements of speed, memory, quality and guarantees. Each module prints Markdown."""
