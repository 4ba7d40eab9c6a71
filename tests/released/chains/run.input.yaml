theory:
  cobaya_snia.Background:
    dark_energy: wcdm
likelihood:
  cobaya_snia.Supernovae:
    dataset_file: survey/simulated.dataset
    z_max: 2
params:
  omegam:
  - 0.1
  - 0.6
  - 0.3
  - 0.05
  - 0.1
sampler:
  mcmc:
    seed: 1
    max_samples: 120
output: run
