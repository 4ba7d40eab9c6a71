sampler:
  weighted:
    sampler_type: uncorrelated
params:
  omegam:
    prior:
      min: 0
      max: 1
    ref:
      dist: norm
      loc: 0.31
      scale: 0.002
    proposal: 0.002
    latex: \Omega_\mathrm{m}
  omk:
    value: 0.0
    latex: \Omega_k
  q0:
    derived: true
    latex: q_0
  omegal:
    derived: true
    latex: \Omega_\mathrm{de}
  alpha:
    prior:
      min: -15
      max: 15
    ref:
      dist: norm
      loc: 0.14
      scale: 0.0063
    proposal: 0.0063
    latex: \alpha
  beta:
    prior:
      min: -15
      max: 15
    ref:
      dist: norm
      loc: 3.1
      scale: 0.07875
    proposal: 0.07875
    latex: \beta
likelihood:
  cobaya_snia.Supernovae:
    table: null
    dataset_file: null
    path: null
    covariance: null
    scatter: null
    mass_step: null
    fits: fits
    estimator: pdf_peak
    exclude_fits: null
    statistic: chi2
    evolution: constant
    bins: 3
    population_widths: null
    offsets: marginalize
    z_min: null
    z_max: null
    surveys: null
    exclude: null
    exact: false
    suffix: ''
    independent: false
    type: SN
    stop_at_error: true
    speed: 50000
    version: 0.1.0
    input_params:
    - alpha
    - beta
    output_params:
    - sn_chi2
    - sn_logdet
theory:
  cobaya_snia.Background:
    dark_energy: lcdm
    omch2_range:
    - 0.02
    - 0.5
    stop_at_error: true
    speed: 100000
    version: null
    input_params:
    - omegam
    - omk
    output_params:
    - q0
    - omegal
label: Mixture of sets, N = 3
cobaya_snia_format: 1
