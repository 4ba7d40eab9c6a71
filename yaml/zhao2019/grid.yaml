# Every chain of Zhao (2019). On one machine, with the paper's tables and figures:
#
#   python scripts/reproduce_zhao2019.py -o results/zhao2019
#
# On a cluster:
#
#   cobaya-grid-create grid yaml/zhao2019/grid.yaml
#   cobaya-grid-run grid
#   python scripts/reproduce_zhao2019.py --grid grid -o results/zhao2019

defaults:
  likelihood:
    cobaya_snia.JLA:
      dataset_file: JLA/jla.dataset
  params:
    omk: 0  # Cobaya cannot run the files of a grid that has no params
  sampler:
    cobaya_snia.Sampler:
      seed: 2019

models:
  lcdm: {theory: {cobaya_snia.Background: {dark_energy: lcdm}}}
  cpl: {theory: {cobaya_snia.Background: {dark_energy: cpl}}}
  jbp: {theory: {cobaya_snia.Background: {dark_energy: jbp}}}
  ba: {theory: {cobaya_snia.Background: {dark_energy: ba}}}
  wang: {theory: {cobaya_snia.Background: {dark_energy: wang}}}

datasets:
  # JLA alone. The paper does not have the hierarchical statistic, which is here as a check
  chi2_constant: {likelihood: {cobaya_snia.JLA: {statistic: chi2}}}
  chi2_linear: {likelihood: {cobaya_snia.JLA: {statistic: chi2, evolution: linear}}}
  bayesian_constant: {likelihood: {cobaya_snia.JLA: {statistic: bayesian}}}
  bayesian_linear: {likelihood: {cobaya_snia.JLA: {statistic: bayesian, evolution: linear}}}
  hierarchical_constant: {likelihood: {cobaya_snia.JLA: {statistic: hierarchical}}}
  hierarchical_linear: {likelihood: {cobaya_snia.JLA: {statistic: hierarchical, evolution: linear}}}

  # With the CMB and galaxy clustering. Which sets the paper used is not known
  chi2_constant_cmb_gc:
    likelihood:
      cobaya_snia.JLA: {statistic: chi2}
      cobaya_snia.CMB: &cmb {dataset: planck2015}
      cobaya_snia.GC: &gc {dataset: boss_dr12}
  bayesian_constant_cmb_gc:
    likelihood:
      cobaya_snia.JLA: {statistic: bayesian}
      cobaya_snia.CMB: *cmb
      cobaya_snia.GC: *gc
  bayesian_linear_cmb_gc:
    likelihood:
      cobaya_snia.JLA: {statistic: bayesian, evolution: linear}
      cobaya_snia.CMB: *cmb
      cobaya_snia.GC: *gc
  hierarchical_linear_cmb_gc:
    likelihood:
      cobaya_snia.JLA: {statistic: hierarchical, evolution: linear}
      cobaya_snia.CMB: *cmb
      cobaya_snia.GC: *gc

  # Tomography over 0 < z <= 1, with all bins in one fit
  chi2_3bins: {likelihood: {cobaya_snia.JLA: {statistic: chi2, evolution: binned, bins: 3, z_max: 1}}}
  chi2_4bins: {likelihood: {cobaya_snia.JLA: {statistic: chi2, evolution: binned, bins: 4, z_max: 1}}}
  chi2_5bins: {likelihood: {cobaya_snia.JLA: {statistic: chi2, evolution: binned, bins: 5, z_max: 1}}}
  bayesian_3bins: {likelihood: {cobaya_snia.JLA: {statistic: bayesian, evolution: binned, bins: 3, z_max: 1}}}
  bayesian_4bins: {likelihood: {cobaya_snia.JLA: {statistic: bayesian, evolution: binned, bins: 4, z_max: 1}}}
  bayesian_5bins: {likelihood: {cobaya_snia.JLA: {statistic: bayesian, evolution: binned, bins: 5, z_max: 1}}}

  # and with each bin alone
  chi2_bin1of3: {likelihood: {cobaya_snia.JLA: {statistic: chi2, z_min: 0, z_max: 0.333333}}}
  chi2_bin2of3: {likelihood: {cobaya_snia.JLA: {statistic: chi2, z_min: 0.333333, z_max: 0.666667}}}
  chi2_bin3of3: {likelihood: {cobaya_snia.JLA: {statistic: chi2, z_min: 0.666667, z_max: 1}}}
  chi2_bin1of4: {likelihood: {cobaya_snia.JLA: {statistic: chi2, z_min: 0, z_max: 0.25}}}
  chi2_bin2of4: {likelihood: {cobaya_snia.JLA: {statistic: chi2, z_min: 0.25, z_max: 0.5}}}
  chi2_bin3of4: {likelihood: {cobaya_snia.JLA: {statistic: chi2, z_min: 0.5, z_max: 0.75}}}
  chi2_bin4of4: {likelihood: {cobaya_snia.JLA: {statistic: chi2, z_min: 0.75, z_max: 1}}}
  chi2_bin1of5: {likelihood: {cobaya_snia.JLA: {statistic: chi2, z_min: 0, z_max: 0.2}}}
  chi2_bin2of5: {likelihood: {cobaya_snia.JLA: {statistic: chi2, z_min: 0.2, z_max: 0.4}}}
  chi2_bin3of5: {likelihood: {cobaya_snia.JLA: {statistic: chi2, z_min: 0.4, z_max: 0.6}}}
  chi2_bin4of5: {likelihood: {cobaya_snia.JLA: {statistic: chi2, z_min: 0.6, z_max: 0.8}}}
  chi2_bin5of5: {likelihood: {cobaya_snia.JLA: {statistic: chi2, z_min: 0.8, z_max: 1}}}
  bayesian_bin1of3: {likelihood: {cobaya_snia.JLA: {statistic: bayesian, z_min: 0, z_max: 0.333333}}}
  bayesian_bin2of3: {likelihood: {cobaya_snia.JLA: {statistic: bayesian, z_min: 0.333333, z_max: 0.666667}}}
  bayesian_bin3of3: {likelihood: {cobaya_snia.JLA: {statistic: bayesian, z_min: 0.666667, z_max: 1}}}
  bayesian_bin1of4: {likelihood: {cobaya_snia.JLA: {statistic: bayesian, z_min: 0, z_max: 0.25}}}
  bayesian_bin2of4: {likelihood: {cobaya_snia.JLA: {statistic: bayesian, z_min: 0.25, z_max: 0.5}}}
  bayesian_bin3of4: {likelihood: {cobaya_snia.JLA: {statistic: bayesian, z_min: 0.5, z_max: 0.75}}}
  bayesian_bin4of4: {likelihood: {cobaya_snia.JLA: {statistic: bayesian, z_min: 0.75, z_max: 1}}}
  bayesian_bin1of5: {likelihood: {cobaya_snia.JLA: {statistic: bayesian, z_min: 0, z_max: 0.2}}}
  bayesian_bin2of5: {likelihood: {cobaya_snia.JLA: {statistic: bayesian, z_min: 0.2, z_max: 0.4}}}
  bayesian_bin3of5: {likelihood: {cobaya_snia.JLA: {statistic: bayesian, z_min: 0.4, z_max: 0.6}}}
  bayesian_bin4of5: {likelihood: {cobaya_snia.JLA: {statistic: bayesian, z_min: 0.6, z_max: 0.8}}}
  bayesian_bin5of5: {likelihood: {cobaya_snia.JLA: {statistic: bayesian, z_min: 0.8, z_max: 1}}}

groups:
  jla:
    models: [lcdm, cpl, jbp, ba, wang]
    datasets: [chi2_constant, chi2_linear, bayesian_constant, bayesian_linear]
  hierarchical:
    models: [lcdm]
    datasets: [hierarchical_constant, hierarchical_linear]
  combined:
    models: [cpl, jbp, ba, wang]
    datasets:
      [chi2_constant_cmb_gc, bayesian_constant_cmb_gc, bayesian_linear_cmb_gc, hierarchical_linear_cmb_gc]
  tomography:
    models: [lcdm]
    datasets: [
      chi2_3bins, chi2_4bins, chi2_5bins,
      chi2_bin1of3, chi2_bin2of3, chi2_bin3of3,
      chi2_bin1of4, chi2_bin2of4, chi2_bin3of4, chi2_bin4of4,
      chi2_bin1of5, chi2_bin2of5, chi2_bin3of5, chi2_bin4of5, chi2_bin5of5,
      bayesian_3bins, bayesian_4bins, bayesian_5bins,
      bayesian_bin1of3, bayesian_bin2of3, bayesian_bin3of3,
      bayesian_bin1of4, bayesian_bin2of4, bayesian_bin3of4, bayesian_bin4of4,
      bayesian_bin1of5, bayesian_bin2of5, bayesian_bin3of5, bayesian_bin4of5, bayesian_bin5of5,
    ]
