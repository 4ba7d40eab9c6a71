# The Hubble constant from Pantheon+ and the SH0ES Cepheids.
#
#   cobaya-install yaml/pantheonplus_sh0es.yaml -p packages
#   cobaya-run yaml/pantheonplus_sh0es.yaml
#   cobaya-snia report chains/pantheonplus_sh0es
theory:
  cobaya_snia.Background:
    dark_energy: lcdm
likelihood:
  cobaya_snia.PantheonPlusSH0ES:  # samples H0
sampler:
  cobaya_snia.Sampler:
output: chains/pantheonplus_sh0es
