"""`emorun validate`: checks a config, and estimates its work."""
