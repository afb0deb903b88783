"""Encode texts for many classifiers at once, as fast as the device allows."""
