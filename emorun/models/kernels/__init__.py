"""Low-level code that the kernels of all models share."""
