# Do α and β evolve? The hierarchical statistic asks without the bias of the bayesian one.
#
#   cobaya-install yaml/jla_hierarchical.yaml -p packages
#   cobaya-run yaml/jla_hierarchical.yaml
#   cobaya-snia report chains/jla_hierarchical
theory:
  cobaya_snia.Background:
    dark_energy: lcdm
likelihood:
  cobaya_snia.JLA:
    statistic: hierarchical
    evolution: linear
sampler:
  cobaya_snia.Sampler:
output: chains/jla_hierarchical
