"""Known distributions as populations for the solver: integrals, sums and simulations of what a rule does."""
