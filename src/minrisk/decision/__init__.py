"""Evidence and a rule, turned into actions. It holds all that an action depends on."""
