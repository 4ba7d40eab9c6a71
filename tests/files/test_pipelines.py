"""The columns that SNANA, ZTF and sncosmo write are honoured or refused."""

import numpy as np
import pytest

from cobaya_snia import InputError
from cobaya_snia.files.samples import read_sample

FIT = {"z": 0.05, "x0": 1e-3, "x0_err": 2e-5, "x1": 1, "x1_err": 0.2, "c": 0.1, "c_err": 0.03}
COVARIANCES = (-1e-6, -4e-7, 1e-3)
PER_X0 = -2.5 / np.log(10) / 1e-3
SLOPE = 5 / np.log(10) * 1.05 / (0.05 * 1.025)  # of the distance modulus, at z = 0.05


@pytest.fixture
def read(save):
    def read_rows(*changes, snana=False, **options):
        rows = [{"name": f"sn{i}"} | FIT | change for i, change in enumerate(changes)]
        lines = ["VARNAMES: " * snana + " ".join(rows[0])]
        lines += ["SN: " * snana + " ".join(map(str, row.values())) for row in rows]
        return read_sample(save("\n".join(lines)), **options)

    return read_rows


@pytest.mark.parametrize(
    "titles",
    [
        "x0_x1_cov x0_c_cov x1_c_cov",
        "x1_x0_cov c_x0_cov c_x1_cov",
        "cov_x0_x1 COV_c_x0 cov_x1_color",
    ],
)
def test_covariances_are_read_in_each_spelling(read, titles):
    others = {"t0_x0_cov": 1, "x0_x0_cov": 4e-10, "z_c_cov": 0}
    errors = read(dict(zip(titles.split(), COVARIANCES, strict=True)) | others).errors[0]
    np.testing.assert_allclose(
        errors[[0, 0, 1], [1, 2, 2]], np.multiply(COVARIANCES, [PER_X0, PER_X0, 1])
    )


@pytest.mark.parametrize("title", ["covar_shape_tint", "COV12", "corr_x1_c"])
def test_an_unknown_covariance_is_never_silently_zero(read, title):
    with pytest.raises(InputError, match=f"{title} looks like a covariance"):
        read({title: 1e-3})
    columns = {"cov_mb_x1": None, "cov_mb_c": None, "cov_x1_c": title}
    assert read({title: 1e-3}, columns=columns).errors[0, 1, 2] == 1e-3


def test_other_columns_are_not_taken_for_covariances(read):
    others = ["cov_t0_c", "x1_x1_cov", "biasCor_muCOVSCALE", "discovery_date", "coverage"]
    assert len(read(dict.fromkeys(others, 1))) == 1


def test_covariances_rounded_to_zero_are_refused(read):
    rounded = {"COV_x1_x0": "0.0000", "COV_c_x0": "-0.0000", "COV_x1_c": 0.001}
    with pytest.raises(InputError, match=r"rounded to zero.*\{cov_x0_x1: null, cov_x0_c: null\}"):
        read(rounded)
    assert read(rounded, columns={"cov_x0_x1": None, "cov_x0_c": None}).errors[0, 1, 2] == 0.001


@pytest.mark.parametrize(
    ("title", "good", "bad"),
    [
        *[("CUTFLAG_SNANA", 3, 2), ("ERRFLAG_FIT", 0, 12), ("CUTMASK", 0, 64), ("ERRCODE", 0, 1)],
        *[("fitquality_flag", 1.0, 0.0), ("lccoverage_flag", True, "nan"), ("success", 1, 0)],
        ("sn_type", "snia-cosmo", "snia-pec"),
    ],
)
def test_flagged_fits_are_cut_unjudged(read, title, good, bad):
    sample = read({title: good}, {title: bad, "x0": "nan"})
    assert sample.cut(exclude=["sn1"]).names.tolist() == ["sn0"]
    assert len(read({title: good}, {title: bad}, columns={title.lower(): None})) == 2


def test_one_failed_fit_does_not_block_a_fitters_table(read):
    rows = [{"COV_x1_c": 1e-3}] * 4 + [{"COV_x1_c": -9}]
    assert len(read(*rows, snana=True)) == 4
    with pytest.raises(InputError, match="'-9' is a placeholder"):
        read(*rows[3:], rows[4], snana=True)


@pytest.mark.parametrize("title", ["LENSDMU", "COV_c_zPHOT", "VPEC"])
def test_what_cannot_be_applied_is_refused_unless_it_is_zero(read, title):
    assert len(read({title: 0})) == 1
    with pytest.raises(InputError, match=rf"column {title}: .*`columns: \{{(\w+): null") as caught:
        read({title: 0.01})
    key = str(caught.value).partition("{")[2].partition(":")[0]
    assert len(read({title: 0.01}, columns={key: None})) == 1


def test_snanas_velocity_and_redshift_errors_are_used(read):
    rows = {"VPECERR": 150, "zHDERR": 0.01}, {"VPECERR": 0, "zHDERR": 0}
    scatter = read(*rows).scatter
    np.testing.assert_allclose(scatter["velocity"] ** 0.5 / SLOPE, [150 / 299792.458, 0.001])
    own = np.hypot(scatter["redshift"][0] ** 0.5 / SLOPE, 1.05 * 150 / 299792.458)
    assert own == pytest.approx(0.01)
    assert not read(*rows, scatter={"pecz": 0}).scatter["velocity"].any()


def test_ztfs_redshift_is_heliocentric(read):
    apex = {"ra": 167.942, "dec": -6.944}
    sample = read(apex | {"fitquality_flag": 1})
    assert sample.z_hel[0] == 0.05
    assert sample.z_cmb[0] == pytest.approx(0.05 + 1.05 * 369.82 / 299792.458, abs=3e-6)
    assert read(apex).z_cmb[0] == 0.05


@pytest.mark.parametrize(
    ("title", "sigma"), [("MUERR", 0.4), ("MUERR_FINAL", 0.2), ("MUERR_RENORM", 0.2)]
)
def test_distances_are_weighted_for_contamination_once(save, title, sigma):
    sample = read_sample(save(f"zHD MU {title} PROBCC_BEAMS\n0.5 42 0.2 0.75"))
    assert sample.errors[0, 0, 0] == pytest.approx(sigma**2)


def test_distances_with_no_bias_correction_give_way_to_raw_fits(read):
    distances = {"MU": 36.7, "MUERR": 0.15}
    assert read(distances | {"biasCor_mu": 0.01}).standardised
    assert not read(distances | {"biasCor_mu": 0}).standardised
    assert not read(distances).standardised
    assert read(distances, columns={"mu": "MU"}).values.tolist() == [[36.7, 0, 0]]


def test_a_picked_column_beats_its_rivals(read):
    row = {"MB": -19, "mB": 18, "dmb": 0.2, "fit": 0.03}
    sample = read(row, columns={"mb": "mB", "mb_err": "fit"})
    assert (sample.values[0, 0], sample.fit_errors[0, 0, 0]) == pytest.approx((18, 0.03**2))
