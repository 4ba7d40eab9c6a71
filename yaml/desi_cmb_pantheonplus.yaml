# Evolving dark energy from DESI, the CMB and Pantheon+.
#
#   cobaya-install yaml/desi_cmb_pantheonplus.yaml -p packages
#   cobaya-run yaml/desi_cmb_pantheonplus.yaml
#   cobaya-snia report chains/desi_cmb_pantheonplus
theory:
  cobaya_snia.Background:
    dark_energy: cpl
likelihood:
  cobaya_snia.PantheonPlus:
  cobaya_snia.BAO:  # DESI DR2
  cobaya_snia.CMB:  # Planck 2018
sampler:
  cobaya_snia.Sampler:
output: chains/desi_cmb_pantheonplus
