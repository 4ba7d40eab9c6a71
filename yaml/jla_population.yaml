# JLA's light-curve fits with selection, dust, scatter and outliers modelled, as for any raw table.
#
#   cobaya-install cobaya_snia.JLA cobaya_snia.JLACompressed -p packages
#   cobaya-run yaml/jla_population.yaml -p packages
#   cobaya-snia report chains/jla_population
theory:
  cobaya_snia.Background:
    dark_energy: lcdm
likelihood:
  cobaya_snia.JLA:
    statistic: population  # JLA's own correction for selection is undone first
sampler:
  cobaya_snia.Sampler:
output: chains/jla_population
