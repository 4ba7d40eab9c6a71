"""Weighted samples and the evidence of any posterior, from batches of points.

All of it works on y, the unit Gaussian deviate that has each parameter's prior quantile. A prior's
edge is then a tail, and a parameter that the data leave free is exactly Gaussian.
"""
