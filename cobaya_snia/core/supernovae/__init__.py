"""Supernova samples, their likelihood, and mocks of them."""
