# α and β in three redshift bins.
#
#   cobaya-install yaml/jla_tomography.yaml -p packages
#   cobaya-run yaml/jla_tomography.yaml
#   cobaya-snia report chains/jla_tomography
theory:
  cobaya_snia.Background:
    dark_energy: lcdm
likelihood:
  cobaya_snia.JLA:
    evolution: binned
    bins: 3  # or the edges, such as [0, 0.2, 0.5, 1]
sampler:
  cobaya_snia.Sampler:
output: chains/jla_tomography
