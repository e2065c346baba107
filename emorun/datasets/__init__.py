"""Configs to datasets."""
