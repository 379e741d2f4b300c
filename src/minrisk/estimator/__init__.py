"""The scikit-learn adapter."""
