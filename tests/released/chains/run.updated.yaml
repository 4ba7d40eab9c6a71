theory:
  cobaya_snia.Background:
    dark_energy: wcdm
    omch2_range:
    - 0.02
    - 0.5
    stop_at_error: true
    speed: 100000
    version: null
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
      w:
        prior:
          min: -3
          max: 1
        ref:
          dist: norm
          loc: -1
          scale: 0.005
        proposal: 0.005
        latex: w
      omk:
        value: 0.0
        latex: \Omega_k
      q0:
        derived: true
        latex: q_0
      omegal:
        derived: true
        latex: \Omega_\mathrm{de}
    input_params:
    - omegam
    - w
    - omk
    output_params:
    - q0
    - omegal
likelihood:
  cobaya_snia.Supernovae:
    table: null
    dataset_file: survey/simulated.dataset
    path: null
    covariance: null
    scatter: null
    mass_step: null
    fits: null
    estimator: best_fit
    exclude_fits: null
    statistic: chi2
    evolution: constant
    bins: 3
    population_widths: null
    offsets: marginalize
    z_min: null
    z_max: 2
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
params:
  omegam:
    prior:
    - 0.1
    - 0.6
    ref:
    - 0.3
    - 0.05
    proposal: 0.1
    latex: \Omega_\mathrm{m}
  w:
    prior:
      min: -3
      max: 1
    ref:
      dist: norm
      loc: -1
      scale: 0.005
    proposal: 0.005
    latex: w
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
  sn_chi2:
    derived: true
    latex: Q_\mathrm{SN}
  sn_logdet:
    derived: true
    latex: \ln\det C
  chi2__SN:
    latex: \chi^2_\mathrm{SN}
    derived: true
sampler:
  mcmc:
    sampler_type: mcmc
    supports_periodic_params: true
    burn_in: 0
    max_tries: 40d
    covmat: null
    covmat_params: null
    proposal_scale: 2.4
    output_every: 60s
    learn_every: 40d
    temperature: 1
    learn_proposal: true
    learn_proposal_Rminus1_max: 2.0
    learn_proposal_Rminus1_max_early: 30.0
    learn_proposal_Rminus1_min: 0.0
    max_samples: 120
    Rminus1_stop: 0.01
    Rminus1_cl_stop: 0.2
    Rminus1_cl_level: 0.95
    Rminus1_single_split: 4
    measure_speeds: true
    oversample_power: 0.4
    oversample_thin: true
    drag: false
    blocking:
    - - 1
      - - omegam
        - w
    - - 1
      - - alpha
        - beta
    callback_function: null
    callback_every: null
    seed: 1
    check_every: null
    oversample: null
    drag_limits: null
    fallback_covmat_scale: 4
    version: 3.6.2
output: run
version: 3.6.2
