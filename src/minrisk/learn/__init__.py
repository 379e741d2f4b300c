"""From labelled rows or known distributions to a policy."""
