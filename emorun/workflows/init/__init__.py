"""`emorun init`: proposes a config."""
