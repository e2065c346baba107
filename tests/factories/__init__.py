"""The data, files and runners that tests share. No test module imports from another."""
