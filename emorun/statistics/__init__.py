"""Metrics, hypothesis tests and confidence intervals."""
