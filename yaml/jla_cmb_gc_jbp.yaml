# JLA, the CMB and galaxy clustering, for w(z) = w + wa z / (1 + z)².
#
#   cobaya-install yaml/jla_cmb_gc_jbp.yaml -p packages
#   cobaya-run yaml/jla_cmb_gc_jbp.yaml
#   cobaya-snia report chains/jla_cmb_gc_jbp
theory:
  cobaya_snia.Background:
    dark_energy: jbp
likelihood:
  cobaya_snia.JLA:
  cobaya_snia.CMB:  # Planck 2018
  cobaya_snia.GC:  # BOSS DR12
sampler:
  cobaya_snia.Sampler:
output: chains/jla_cmb_gc_jbp
