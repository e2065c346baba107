"""One module per group of commands; each defines `register_commands(app)`."""
