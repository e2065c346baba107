"""Classifiers and their compiled kernels."""
