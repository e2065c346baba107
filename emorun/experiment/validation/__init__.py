"""`emorun validate`: describes a run and estimates its time."""
