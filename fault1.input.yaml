theory:
  cobaya_snia.Background:
    dark_energy: lcdm
likelihood:
  cobaya_snia.JLA:
    dataset_file: JLA/jla_v0only.dataset
    z_min: 0.8
    z_max: 1
sampler:
  mcmc:
    max_samples: 50
output: fault1
