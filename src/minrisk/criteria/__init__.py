"""The four criteria, the solver that serves them, and finite-sample guarantees."""
