"""`emorun extract`: recordings to a feature table."""
