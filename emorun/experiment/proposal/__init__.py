"""`emorun init`: proposes a config for some data."""
