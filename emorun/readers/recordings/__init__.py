"""Physiological recordings to signals."""
