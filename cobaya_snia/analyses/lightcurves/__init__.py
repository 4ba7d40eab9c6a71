"""Fitting light curves, one at a time or in a batch."""
