"""Tables, summary and report of a speech experiment."""
