"""One HTML file for the owner of a decision."""
