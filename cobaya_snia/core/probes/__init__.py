"""Gaussian measurements of the CMB, galaxy clustering, BAO and BBN."""
