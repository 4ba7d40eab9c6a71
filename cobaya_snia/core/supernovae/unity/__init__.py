"""The population likelihood: UNITY's model (Rubin et al. 2015, 2023), integrated in closed form.

Read `classes` and `model` for one supernova's likelihood, `parameters` for the priors,
`fit` for the method, and `kernel` for what a run samples.
"""
