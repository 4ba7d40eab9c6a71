# JLA, the CMB and galaxy clustering, for a cosmological constant.
#
#   cobaya-install yaml/jla_cmb_gc_lcdm.yaml -p packages
#   cobaya-run yaml/jla_cmb_gc_lcdm.yaml
#   cobaya-snia report chains/jla_cmb_gc_lcdm
theory:
  cobaya_snia.Background:
    dark_energy: lcdm
likelihood:
  cobaya_snia.JLA:
  cobaya_snia.CMB:  # Planck 2018
  cobaya_snia.GC:  # BOSS DR12
sampler:
  cobaya_snia.Sampler:
output: chains/jla_cmb_gc_lcdm
