"""The steps of each kind of experiment."""
