"""The public face of a policy, and the policy file."""
