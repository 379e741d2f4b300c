"""From rows to log posteriors: score columns, fitted models, known distributions, calibration."""
