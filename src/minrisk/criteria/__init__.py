"""What makes one rule better than another: one criterion to a file."""
