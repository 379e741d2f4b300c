"""A summary in words, for the terminal, the notebook and the report."""
