# A constant dark-energy equation of state from JLA alone.
#
#   cobaya-install yaml/jla_wcdm.yaml -p packages
#   cobaya-run yaml/jla_wcdm.yaml
#   cobaya-snia report chains/jla_wcdm
theory:
  cobaya_snia.Background:
    dark_energy: wcdm
likelihood:
  cobaya_snia.JLA:
sampler:
  cobaya_snia.Sampler:
output: chains/jla_wcdm
