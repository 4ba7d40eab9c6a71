"""Published samples, CosmoMC datasets, and the parts of a table of supernovae."""
