"""Maps from a model's scores to posteriors that can be trusted, and their fitting."""
