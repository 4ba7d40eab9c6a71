# SNLS3 with α and β linear in redshift. Its β rises steeply.
#
#   cobaya-install yaml/snls3_linear.yaml -p packages
#   cobaya-run yaml/snls3_linear.yaml
#   cobaya-snia report chains/snls3_linear
theory:
  cobaya_snia.Background:
    dark_energy: lcdm
likelihood:
  cobaya_snia.SNLS3:
    evolution: linear  # alpha_0 + alpha_1 z, and likewise beta
sampler:
  cobaya_snia.Sampler:
output: chains/snls3_linear
