"""The result tables of a table experiment."""
