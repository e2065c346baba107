"""Task execution and checkpoints."""
