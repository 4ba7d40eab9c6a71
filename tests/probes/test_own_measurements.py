"""Measurements that a user brings, in the yaml or in files."""

import camb
import numpy as np
import pytest
from cobaya import LoggedError

from cobaya_snia.core.cosmology.expansion import LIGHT_SPEED

BAO = "cobaya_snia.BAO"
ROWS = [[0.7, 17.4, 0.2, "DM_over_rs"], [0.3, 8.0, 0.1, "DV_over_rs"]]


def test_every_observable_has_its_textbook_definition(chi2):
    inputs = camb.set_params(H0=67.25, ombh2=0.02225203, omch2=0.1198657)
    results = camb.get_background(inputs)
    derived = results.get_derived_params()
    rows = [
        [np.sqrt(inputs.omegam) * 67.25 * derived["DAstar"] * 1000 / LIGHT_SPEED, "R"],
        [np.pi * derived["DAstar"] * 1000 / derived["rstar"], "la"],
        [derived["thetastar"], "thetastar"],
        [0.02225203, "ombh2"],
        [0.02225203 + 0.1198657, "ombch2"],
    ]
    for z in (1.4, 0.2, 0.8, 0.2):  # unsorted and repeated
        across, rate = (1 + z) * results.angular_diameter_distance(z), results.hubble_parameter(z)
        along, ruler = LIGHT_SPEED / rate, derived["rdrag"]
        volume = (z * across**2 * along) ** (1 / 3)
        rows += [
            [z, across / ruler, "DM_over_rs"],
            [z, across / (1 + z) / ruler, "DA_over_rs"],
            [z, along / ruler, "DH_over_rs"],
            [z, volume / ruler, "DV_over_rs"],
            [z, ruler / volume, "rs_over_DV"],
            [z, rate * ruler, "Hz_rs"],
            [z, across / along, "F_AP"],
        ]
    # Each is set 2σ high, with σ a hundredth of its value.
    rows = [[*z, 1.02 * value, 0.01 * value, name] for *z, value, name in rows]
    assert chi2({BAO: {"measurements": rows}}) == pytest.approx([4 * len(rows)], rel=1e-3)


@pytest.mark.parametrize(
    ("mean", "cov", "rs_fid", "expected"),
    [
        (
            "desi_2024_gaussian_bao_ALL_GCcomb_mean.txt",
            "desi_2024_gaussian_bao_ALL_GCcomb_cov.txt",
            None,
            21.356,
        ),
        ("sdss_DR12Consensus_bao.dat", "BAO_consensus_covtot_dM_Hz.txt", 147.78, 5.678),
    ],
)
def test_cobayas_files_give_cobayas_values(chi2, packages, mean, cov, rs_fid, expected):
    files = {"measurements_file": f"bao_data/{mean}", "cov_file": f"bao_data/{cov}"}
    found = chi2({BAO: files | {"rs_fid": rs_fid}}, packages=packages)
    assert found == pytest.approx([expected], abs=0.02)


@pytest.mark.parametrize(
    "text",
    [
        "# [z] [value at z] [error] [quantity]\n0.7 17.4 0.2 DM_over_rs\n0.3 8 0.1 bao_DV_over_rs",
        "Our survey, year 1\n\n0.7,17.4,0.2,dm/rd\r\n,,,\n0.3,8,0.1,DV_over_rd\n",
        "0,7;17,4;0,2;DM_over_rs\n0,3;8;0,1;DV_over_rs\n",
        "Results\nQuantity,Sigma,Value,z_eff\nDM_over_rs,0.2,17.4,0.7\nDV_over_rs,0.1,8,0.3\n",
    ],
)
def test_a_file_reads_like_the_yaml(chi2, tmp_path, text):
    (tmp_path / "bao.txt").write_text(text)
    options = {"measurements_file": "bao.txt", "path": str(tmp_path)}
    assert chi2({BAO: options}) == chi2({BAO: {"measurements": ROWS}})


def test_every_form_of_covariance_agrees(chi2, tmp_path):
    cov = np.array([[0.04, 0.01], [0.01, 0.01]])
    np.savetxt(tmp_path / "cov.txt", cov)
    np.savetxt(tmp_path / "inverse.txt", np.linalg.inv(cov))
    rows = [{"observable": name, "z": z, "value": value} for z, value, _, name in ROWS]
    pulls = np.sqrt([chi2({BAO: {"measurements": row}})[0] for row in ROWS])  # both are low
    expected = pulls @ np.linalg.solve([[1, 0.5], [0.5, 1]], pulls)
    for form in [{"cov": cov.tolist()}, {"cov_file": "cov.txt"}, {"invcov_file": "inverse.txt"}]:
        options = {"measurements": rows, "path": str(tmp_path)} | form
        assert chi2({BAO: options}) == pytest.approx([expected])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"dataset": "desi_dr9"}, "not one of desi_dr2"),
        ({"dataset": "desi_dr2", "measurements": ROWS}, "cannot go with dataset"),
        ({"rs_fid": 147.78}, "rs_fid is for your own measurements"),
        ({"sound_horizon": "fixed"}, "not one of computed, free"),
        ({"independent": "F"}, "not true or false"),
        ({"measurements": []}, "no rows"),
        ({"measurements": [[0.5, 0.47, 0.04, "f_sigma8"]]}, "row 1 .* must name one of"),
        ({"measurements": [ROWS[0], [0.5, 13.5, -1, "DM_over_rs"]]}, "row 2 .* positive"),
        ({"measurements": [[0.5, 13.5, "DM_over_rs"]]}, "give every row an error"),
        ({"measurements": [{"observable": "Hz_rs", "value": 1e4, "error": 9}]}, "needs a z"),
        ({"measurements": [[0.38, 1512.39, 25, "DM_over_rs"]]}, "Check rs_fid"),
        ({"measurements": [[0.0104, 3e-6, "thetastar"]]}, "about 1.04 is expected"),
        ({"measurements": ROWS, "cov": [[1, 2], [2, 1]]}, "not positive definite"),
        ({"measurements": ROWS, "cov": [[1, 0.5], [0, 1]]}, "not symmetric"),
        ({"measurements": ROWS, "cov": [[1]]}, "for 2 measurements"),
        ({"measurements_file": "nowhere.txt"}, "Cannot read nowhere.txt"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(chi2, options, cause):
    with pytest.raises(LoggedError, match=cause):
        chi2({BAO: options})


@pytest.mark.parametrize("damaged", ["#VALUE!,8,0.1,DV_over_rs", "0.3,8,0.1,DV", "n/a,n/a,n/a"])
def test_a_damaged_row_is_never_skipped(chi2, tmp_path, damaged):
    (tmp_path / "bao.csv").write_text(f"0.7,17.4,0.2,DM_over_rs\n{damaged}\n")
    with pytest.raises(LoggedError, match=r"bao\.csv, line 2"):
        chi2({BAO: {"measurements_file": str(tmp_path / "bao.csv")}})
