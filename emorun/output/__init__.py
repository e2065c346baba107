"""Stored results, tables, figures and reports."""
