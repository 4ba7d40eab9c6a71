"""Every format gives the same photometry, and a damaged file is refused with its cause."""

import gzip
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from cobaya_snia import InputError, LightCurveFitter
from cobaya_snia.files.lightcurves.sources import find_sources

ROWS = [(55000.5, "g", 10.0, 1.0), (55003.25, "r", -2.0, 0.5), (55001.0, "g", 30.5, 2.0)]


def lines(template):
    return "".join(template.format(*row) + "\n" for row in ROWS)


FILES = {
    "lc-sn.list": "@Z_HELIO 0.1\n@MWEBV 0.02\n#Date :\n#Flux :\n#Fluxerr :\n#ZP :\n#Filter :\n"
    "#MagSys :\n#end\n" + lines("{0} {2} {3} 27.5 des{1} ab"),
    "snana.dat": "SURVEY: DES\nSNID: sn\nREDSHIFT_HELIO: 0.1 +- 0.001\nMWEBV: 0.02 # SFD\n"
    "NOBS: 3\nVARLIST: MJD FLT FLUXCAL FLUXCALERR\n" + lines("OBS: {0} {1} {2} {3}") + "END:\n",
    "sn.csv": "time,band,flux,flux_err,zp,zpsys,z,mwebv\n"
    + lines("{0},des{1},{2},{3},27.5,ab,0.1,0.02"),
    "sn.txt": "@z 0.1\n@mwebv 0.02\ntime band flux fluxerr zp zpsys\n"
    + lines("{0} des{1} {2} {3} 27.5 ab"),
}
HABITS = {
    "clean": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "blank lines": lambda text: text.replace("\n", "\n\n"),
    "tabs": lambda text: text.replace(" ", "\t"),
    "title": lambda text: "# Photometry of Ångström's supernova\n" + text,
}


def write(folder, name, text):
    (folder / name).write_bytes(text.encode())
    return folder / name


def assert_is_the_curve(curve):
    assert (curve.name, curve.z_hel, curve.mwebv) == ("sn", 0.1, 0.02)
    assert [curve.bands[index].name for index in curve.band] == ["desg", "desr", "desg"]
    expected = [(time, flux / 10, (error / 10) ** 2) for time, _, flux, error in ROWS]
    assert_allclose(np.c_[curve.time, curve.flux, curve.variance], expected)


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize("name", FILES)
def test_formats_and_habits_change_nothing(fitter, tmp_path, name, habit):
    assert_is_the_curve(fitter.read(write(tmp_path, name, HABITS[habit](FILES[name]))))


@pytest.mark.parametrize("name", FILES)
def test_a_gzipped_curve_is_found_in_its_folder(fitter, tmp_path, name):
    (tmp_path / f"{name}.gz").write_bytes(gzip.compress(FILES[name].encode()))
    assert_is_the_curve(fitter.read(tmp_path))


def test_snfits_file_is_not_taken_for_snanas_list(fitter, tmp_path):
    assert_is_the_curve(fitter.read(write(tmp_path, "lc-sn.LIST", FILES["lc-sn.list"])))


def test_ecsv_gives_its_metadata(fitter, tmp_path):
    from astropy.table import Table

    table = Table.read(FILES["sn.csv"], format="ascii.csv")["time", "band", "flux", "flux_err"]
    table.meta = {"z": 0.1, "mwebv": 0.02, "zp": 27.5, "zpsys": "ab"}
    table.write(tmp_path / "sn.ecsv")
    assert_is_the_curve(fitter.read(tmp_path / "sn.ecsv"))


def test_one_table_can_hold_many_supernovae_and_one_bad_row_fails_only_its_own(fitter, tmp_path):
    table = pd.read_csv(write(tmp_path, "sn.csv", FILES["sn.csv"]))
    both = pd.concat([table.assign(name="sn"), table.assign(name="bad", flux=np.nan)])
    both.sort_index(kind="stable").to_csv(tmp_path / "all.csv", index=False)
    assert_is_the_curve(fitter.read(tmp_path / "all.csv", "sn"))
    with pytest.raises(InputError, match="flux is nan"):
        fitter.read(tmp_path / "all.csv", "bad")


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("30.5", "nan", "flux|FLUXCAL"),
        ("30.5", "thirty", "thirty"),
        (r"([ ,])0\.5\b", r"\1-0.5", "flux_err is -0.5"),
        (r"0\.1\b", "-99", "z_hel is -99"),
        ("(?i)mwebv", "other", "no mwebv"),
        (r"[ ,]30\.5", "", r"line \d+"),
    ],
)
def test_a_mistake_is_named_with_its_file(fitter, tmp_path, name, old, new, message):
    path = write(tmp_path, name, re.sub(old, new, FILES[name]))
    with pytest.raises(InputError, match=message) as caught:
        fitter.read(path)
    assert str(path) in str(caught.value)


@pytest.mark.parametrize("name", FILES)
@given(
    start=st.integers(0, 220), length=st.integers(0, 60), junk=st.text("#@:,-e9 \n\0", max_size=4)
)
def test_damage_gives_an_input_error_or_finite_photometry(
    fitter, tmp_path_factory, name, start, length, junk
):
    text = FILES[name][:start] + junk + FILES[name][start + length :]
    try:
        curve = fitter.read(write(tmp_path_factory.getbasetemp(), name, text))
    except InputError as error:
        assert name in str(error)
    else:
        assert np.isfinite([curve.time, curve.flux, curve.variance]).all()


def test_a_truncated_file_or_covariance_is_refused(fitter, jla, tmp_path):
    with pytest.raises(InputError, match="NOBS is 3"):
        fitter.read(write(tmp_path, "cut.dat", FILES["snana.dat"].rpartition("OBS: 55001")[0]))
    path = shutil.copy(jla("03D4ag"), tmp_path)
    write(tmp_path, "covmat_lc-03D4ag.dat", "62 62\n1 2 3\n")
    with pytest.raises(InputError, match=r"covmat_lc-03D4ag\.dat is not .* 62 x 62"):
        fitter.read(path)


def test_bands_are_mapped_and_never_guessed(fitter, tmp_path):
    path = write(tmp_path, "sn.dat", FILES["snana.dat"].replace("DES", "MINE"))
    with pytest.raises(InputError, match="band g needs a filter"):
        fitter.read(path)
    with pytest.raises(InputError, match="band g needs a system"):
        LightCurveFitter(filters={"g": "bessellb", "r": "skip"}).read(path)
    curve = LightCurveFitter(filters={"g": "bessellb,vega", "r": "skip"}).read(path)
    assert (len(curve), [band.name for band in curve.bands]) == (2, ["bessellb"])


def test_snfits_filters_never_fall_back_to_sncosmos(jla):
    with pytest.raises(InputError, match=r"cobaya-install cobaya_snia\.LightCurve"):
        LightCurveFitter(snfit_data=None).read(jla("sn2004ey"))


def test_a_missing_cmb_redshift_comes_from_the_position(fitter, jla):
    assert fitter.read(jla("03D1au")).z_cmb == pytest.approx(0.503084, abs=2e-5)  # JLA's table


def test_foundation_reads_alike_from_text_and_fits_tables(fitter, examples):
    text = fitter.read(examples("Foundation_DJ17/found2016afk.txt"))
    table = fitter.read(examples("DES-SN5YR_Foundation"), "2016afk")
    for curve in (text, table):  # the release's IGNORE file lists this r point
        assert not (np.abs(curve.time - 57457.348) < 0.002)[curve.band == 2].any()
    assert (table.z_hel, table.host_mass, text.host_mass) == pytest.approx((0.045605, 9.702, 9.982))
    assert_allclose(np.sort(table.flux), np.sort(text.flux), rtol=5e-6)  # one has six digits


def test_des_and_ztf_agree_with_their_releases(fitter, examples):
    des = LightCurveFitter("salt3", dust="f99")
    fit = des.fit(des.read(examples("DES3YR_DES_COMBINED_TEXT/des_real_01248677.dat")))
    row = pd.read_csv(examples("../tables/DES-SN5YR_HD+MetaData.csv"), index_col="CID").loc[
        "1248677"
    ]
    assert fit.best_fit[2] == pytest.approx(row.x1, abs=2 * row.x1ERR)
    assert fit.best_fit[3] == pytest.approx(row.c, abs=2 * row.cERR)
    shifts = []
    for row in pd.read_csv(examples("ztf_dr1/salt2_fits.csv"))[:15].itertuples():
        path = examples(f"ztf_dr1/lightcurves/{row.name}.csv")
        _, _, x1, c, _ = fitter.fit(fitter.read(path, z_hel=row.z, mwebv=row.mwebv)).best_fit
        shifts.append([(x1 - row.x1) / row.x1_err, (c - row.c) / row.c_err])
    assert (np.median(np.abs(shifts), axis=0) < 0.5).all()


def test_folders_give_their_curves_and_no_other_files(data, examples):
    assert len(find_sources([data("jla_light_curves")])) == 740
    assert len(find_sources([examples("Foundation_DJ17")])) == 185  # its LIST's
    with pytest.raises(InputError, match="both hold a supernova called 2016afk"):
        find_sources(
            [examples("DES-SN5YR_Foundation"), examples("Foundation_DJ17/found2016afk.txt")]
        )
