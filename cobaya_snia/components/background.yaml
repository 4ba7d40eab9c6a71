# The expansion history: distances, H(z) and the sound horizon, without a Boltzmann code.
#
# Parameters have CAMB's names: omegam, H0, ombh2, omk, and w and wa where the model has them.
# To sample omch2 instead, give it a prior and list omegam as derived.
# Derived: q0 and omegal; on request omch2, age, rdrag, zdrag, zstar, rstar, DAstar and thetastar.

# lcdm, wcdm, cpl, jbp, ba, wang, or module.Class of your own with a method w(self, z, ...)
dark_energy: lcdm
# A flat prior on omch2, where that is not itself sampled and the sound horizon is needed
omch2_range: [0.02, 0.5]
# An error stops the run, instead of quietly becoming zero likelihood
stop_at_error: true
# Evaluations per second
speed: 100000
