# JLA, the CMB and galaxy clustering, for w(z) = [w (1 - 2z) + 3 wa z] / (1 + z),
# where wa is w at z = 0.5.
#
#   cobaya-install yaml/jla_cmb_gc_wang.yaml -p packages
#   cobaya-run yaml/jla_cmb_gc_wang.yaml
#   cobaya-snia report chains/jla_cmb_gc_wang
theory:
  cobaya_snia.Background:
    dark_energy: wang
likelihood:
  cobaya_snia.JLA:
  cobaya_snia.CMB:  # Planck 2018
  cobaya_snia.GC:  # BOSS DR12
sampler:
  cobaya_snia.Sampler:
output: chains/jla_cmb_gc_wang
