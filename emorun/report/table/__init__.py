"""The summary and report of a table experiment."""
