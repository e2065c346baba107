"""scikit-learn estimators over the kernels that experiments use. No experiment imports this package."""
