"""Errors, limits, files, seeds, scores and the Dataset value."""
