"""Typed settings and their YAML loader."""
