"""Known distributions as populations for the solver: what a rule does on them, without rows."""
