"""The summary and report of the speech study."""
