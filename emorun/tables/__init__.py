"""Result tables, derived from fold results."""
