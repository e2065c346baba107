"""`emorun predict`: applies a trained model."""
