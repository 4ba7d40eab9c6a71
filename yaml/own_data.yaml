# Your own supernovae. This one reads a SIMULATED survey of raw fits, whose selection is modelled.
#
#   cobaya-snia simulate --size 5000 --mag-limits --dust --outliers
#   cobaya-run yaml/own_data.yaml
#   cobaya-snia report chains/own_data
theory:
  cobaya_snia.Background:
    dark_energy: wcdm
likelihood:
  cobaya_snia.Supernovae:
    dataset_file: results/simulate/simulated.dataset
    # table: my_fits.FITRES  # or a table of light-curve fits, in place of the .dataset
params:
  omegam:  # whatever is given here replaces the default
    prior: {dist: norm, loc: 0.3, scale: 0.02}
sampler:
  cobaya_snia.Sampler:
output: chains/own_data
