theory:
  cobaya_snia.Background:
    dark_energy: lcdm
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
    input_params:
    - omegam
    - omk
    output_params:
    - q0
    - omegal
likelihood:
  cobaya_snia.JLA:
    dataset_file: JLA/jla_v0only.dataset
    path: null
    fits: null
    estimator: best_fit
    exclude_fits: null
    statistic: chi2
    evolution: constant
    bins: 3
    population_widths: null
    offsets: marginalize
    use_abs_mag: false
    z_min: 0.8
    z_max: 1
    surveys: null
    exclude: null
    exact: false
    suffix: ''
    independent: false
    type: SN
    stop_at_error: true
    speed: 50000
    version: 0.2.0
    input_params:
    - alpha
    - beta
    output_params:
    - sn_chi2
    - sn_logdet
params:
  omegam:
    prior:
      min: 0
      max: 1
    latex: \Omega_\mathrm{m}
    ref:
      dist: norm
      loc: 0.31
      scale: 0.002
    proposal: 0.002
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
    latex: \alpha
    ref:
      dist: norm
      loc: 0.14
      scale: 0.0063
    proposal: 0.0063
  beta:
    prior:
      min: -15
      max: 15
    latex: \beta
    ref:
      dist: norm
      loc: 3.1
      scale: 0.07875
    proposal: 0.07875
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
    max_samples: 50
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
    - - 1
      - - alpha
        - beta
    callback_function: null
    callback_every: null
    seed: null
    check_every: null
    oversample: null
    drag_limits: null
    fallback_covmat_scale: 4
    version: 3.6.2
output: fault1
version: 3.6.2
