# Evolving dark energy from DESI, the CMB and DES-Dovekie.
#
#   cobaya-install yaml/desi_cmb_desdovekie.yaml -p packages
#   cobaya-run yaml/desi_cmb_desdovekie.yaml
#   cobaya-snia report chains/desi_cmb_desdovekie
theory:
  cobaya_snia.Background:
    dark_energy: cpl
likelihood:
  cobaya_snia.DESDovekie:
  cobaya_snia.BAO:  # DESI DR2
  cobaya_snia.CMB:  # Planck 2018
sampler:
  cobaya_snia.Sampler:
output: chains/desi_cmb_desdovekie
