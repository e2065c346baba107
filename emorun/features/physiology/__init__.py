"""The physiological measures of Kolodyazhniy et al. (2011), from signals in memory."""
