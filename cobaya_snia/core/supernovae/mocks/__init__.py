"""Mocks of a real sample, and fits of many of them at once."""
