"""Evidence, rule and summary, frozen together: deciding, explaining and the policy file."""
