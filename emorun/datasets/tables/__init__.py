"""Feature tables to datasets."""
