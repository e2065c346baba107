"""Speech recordings to datasets."""
