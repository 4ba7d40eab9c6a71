# The fit of Dai & Wang (2016), on JLA's published values: the first row of their table 1.
# scripts/reproduce_dai_wang2016.py makes every other row from this file. For their pdf sampling:
#
#   cobaya-snia fit-lightcurves packages/data/jla_light_curves -o results/fits
#   cobaya-snia sample-pdfs results/fits yaml/dai_wang2016/refitted.yaml -n 15
theory:
  cobaya_snia.Background:
    dark_energy: wcdm
likelihood:
  cobaya_snia.JLA:
    offsets: sample
sampler:
  cobaya_snia.Sampler:
    ess: 20000  # mean likelihoods need more samples than means do
    seed: 2016
output: chains/dai_wang2016/published
