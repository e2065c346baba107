"""Outer and inner folds, as row indices."""
