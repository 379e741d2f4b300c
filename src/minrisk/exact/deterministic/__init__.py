"""The best rule that draws no lots, where the class distributions are known."""
