"""`emorun train`: evaluates, tunes and fits a final model."""
