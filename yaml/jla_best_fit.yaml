# The best flat ΛCDM fit to JLA, written to chains/jla_best_fit.minimum.
#
#   cobaya-install yaml/jla_best_fit.yaml -p packages
#   cobaya-run yaml/jla_best_fit.yaml
theory:
  cobaya_snia.Background:
    dark_energy: lcdm
likelihood:
  cobaya_snia.JLA:
sampler:
  minimize:
output: chains/jla_best_fit
