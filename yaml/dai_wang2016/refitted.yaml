# MCMC-MARGE in table 4 of Dai & Wang (2016): our own light-curve fits, less the paper's 11.
#
#   cobaya-install cobaya_snia.JLA cobaya_snia.JLACompressed cobaya_snia.LightCurve -p packages
#   cobaya-snia fit-lightcurves packages/data/jla_light_curves -o results/fits
#   cobaya-run yaml/dai_wang2016/refitted.yaml
theory:
  cobaya_snia.Background:
    dark_energy: wcdm
likelihood:
  cobaya_snia.JLA:
    fits: results/fits
    estimator: marginal_mean
    exclude_fits: dai_wang2016
    offsets: sample
sampler:
  cobaya_snia.Sampler:
output: chains/dai_wang2016/refitted
