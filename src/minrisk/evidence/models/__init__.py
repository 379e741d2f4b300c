"""Models that are fitted to labelled rows."""
