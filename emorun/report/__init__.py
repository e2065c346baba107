"""Summaries, methods text, figures and HTML pages."""
