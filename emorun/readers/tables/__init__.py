"""Table files to named columns."""
