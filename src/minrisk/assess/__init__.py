"""How good a policy is: figures, intervals and curves."""
