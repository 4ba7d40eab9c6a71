# population, which fits selection, dust, scatter and outliers, and is the default for raw fits;
# chi2, the default where the errors are total; bayesian, which adds ln det C and biases alpha and
# beta low; or hierarchical, which integrates over Gaussian populations of true x1 and c
statistic: chi2
# For population: false declares a complete sample, with no magnitude limit to fit
selection:
# standard, the default for population; none, the default otherwise; or limits, as in {x1: [-3, 3]}
cuts:
# constant (alpha, beta), linear (alpha_0, alpha_1, ...) or binned (alpha_bin1, ...)
evolution: constant
# A number of equal bins over 0 < z < 1, or all their edges. The last bin is open above
bins: 3
# For hierarchical: [width of x1, width of c]. By default they are fitted to the sample
population_widths:
