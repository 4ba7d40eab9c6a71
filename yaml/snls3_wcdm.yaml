# SNLS3, with its two absolute magnitudes sampled instead of marginalised.
# It runs Cobaya's mcmc, with one chain for each MPI rank. Without mpirun it runs a single chain.
#
#   cobaya-install yaml/snls3_wcdm.yaml -p packages
#   mpirun -n 2 cobaya-run yaml/snls3_wcdm.yaml
#   cobaya-snia report chains/snls3_wcdm
theory:
  cobaya_snia.Background:
    dark_energy: wcdm
likelihood:
  cobaya_snia.SNLS3:
    offsets: sample  # adds M1 and M2
sampler:
  mcmc:
output: chains/snls3_wcdm
