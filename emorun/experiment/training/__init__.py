"""`emorun train`: tunes and fits a final model."""
