# Weighted samples, the evidence and the best fit, by importance sampling in batches.

# The least number of effective samples
ess: 10000
# The same seed gives the same samples
seed:
# The rows are independent, so GetDist removes no burn-in
sampler_type: nested
# Draws cover a parameter's whole range, so none has to wrap around it
supports_periodic_params: true
