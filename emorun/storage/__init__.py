"""What users keep: output directories, stored runs and model files."""
