# JLA, the CMB and galaxy clustering, for w(z) = w + wa z (1 + z) / (1 + z²).
#
#   cobaya-install yaml/jla_cmb_gc_ba.yaml -p packages
#   cobaya-run yaml/jla_cmb_gc_ba.yaml
#   cobaya-snia report chains/jla_cmb_gc_ba
theory:
  cobaya_snia.Background:
    dark_energy: ba
likelihood:
  cobaya_snia.JLA:
  cobaya_snia.CMB:  # Planck 2018
  cobaya_snia.GC:  # BOSS DR12
sampler:
  cobaya_snia.Sampler:
output: chains/jla_cmb_gc_ba
