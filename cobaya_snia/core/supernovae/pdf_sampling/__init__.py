"""Dai & Wang's sets of light-curve parameters, and a posterior for each."""
