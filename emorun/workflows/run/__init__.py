"""`emorun run`: a config to its output directory."""
