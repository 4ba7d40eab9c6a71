"""`cobaya_snia.Sampler`, and how it shares its work and stores its results."""
