"""Feature selection and instance selection."""
