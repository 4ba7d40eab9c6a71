# Evolving dark energy from DESI, the CMB and Union3.
#
#   cobaya-install yaml/desi_cmb_union3.yaml -p packages
#   cobaya-run yaml/desi_cmb_union3.yaml
#   cobaya-snia report chains/desi_cmb_union3
theory:
  cobaya_snia.Background:
    dark_energy: cpl
likelihood:
  cobaya_snia.Union3:
  cobaya_snia.BAO:  # DESI DR2
  cobaya_snia.CMB:  # Planck 2018
sampler:
  cobaya_snia.Sampler:
output: chains/desi_cmb_union3
