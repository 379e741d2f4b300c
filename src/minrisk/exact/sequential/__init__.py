"""Backward induction over priced tests whose results have known distributions, and are independent given the class."""
