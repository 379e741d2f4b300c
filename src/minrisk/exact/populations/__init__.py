"""Known distributions, as things that can say what a rule does on them."""
