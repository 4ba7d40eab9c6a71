theory: {cobaya_snia.Background: }
likelihood:
  cobaya_snia.Supernovae: {fits: fits}
sampler: {mcmc: }
