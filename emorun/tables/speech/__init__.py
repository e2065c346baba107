"""The result tables of the speech study."""
