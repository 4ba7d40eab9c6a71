"""Every key, column and flag that changes a flux or its error is honoured, or refused."""

import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from cobaya_snia import InputError, LightCurveFitter
from cobaya_snia.core.lightcurves.model import FluxModel
from cobaya_snia.files.lightcurves.sources import find_sources

OLD, NEW = "zero_point_27.5.dat", "zero_point_31.4.dat"
HEADER = "# z: 0.06\n# mwebv: 0\n"


def points(curve):
    return np.c_[curve.time, curve.flux, np.sqrt(curve.variance)]


def as_fits(text_file, header=(), head=(), phot=()):
    """The text file's curve as SNANA's pair of tables, with more keys and columns."""
    from astropy.io.fits import setval
    from astropy.table import Table

    rows = [line.split()[1:] for line in text_file.read_text().split("\n") if line[:4] == "OBS:"]
    names = ["MJD", "BAND", "FLUXCAL", "FLUXCALERR"]
    photometry = Table(rows=rows, names=names, dtype=[float, "S8", float, float])
    for name, value in {"ZEROPT": 33.0, **dict(phot)}.items():
        photometry[name] = value
    photometry.write(text_file.with_name("sn_PHOT.FITS"), format="fits")
    row = {"SNID": "sn", "PTROBS_MIN": 1, "PTROBS_MAX": len(rows), "REDSHIFT_HELIO": 0.2}
    path = text_file.with_name("sn_HEAD.FITS")
    Table([row | {"MWEBV": 0.0} | dict(head)]).write(path, format="fits")
    for key, value in {"SURVEY": "LSST", **dict(header)}.items():
        setval(path, f"HIERARCH {key}" if len(key) > 8 else key, value=value)
    return path


@pytest.mark.parametrize("name", [OLD, NEW, "full_band_names.dat"])
def test_snanas_zero_point_and_band_names_leave_the_magnitude_alone(fitter, simulated, name):
    assert fitter.fit(fitter.read(simulated(name))).best_fit[4] == pytest.approx(20.880, abs=5e-4)


@pytest.mark.parametrize("place", ["header", "head", "phot"])
def test_the_zero_point_is_found_anywhere_in_a_fits_pair(fitter, simulated, place):
    curve = fitter.read(as_fits(simulated(NEW), **{place: {"ZP_FLUXCAL": 31.4}}))
    assert_allclose(
        points(curve), points(fitter.read(simulated(OLD))), atol=1e-4
    )  # the files keep three decimals


def test_fluxcal_ignores_the_images_zero_point_and_defaults_to_the_old_one(fitter, simulated):
    expected = points(fitter.read(simulated(OLD)))
    edits = [("ZP_FLUXCAL: 27.50\n", ""), ("FLUXCALERR", "FLUXCALERR ZPT"), ("3.000", "3.000 33")]
    assert_allclose(points(fitter.read(simulated(OLD, *edits))), expected)
    as_table = simulated(NEW, ("VARLIST: ", ""), ("OBS: 6", "6"), ("END:", ""), to="table.txt")
    assert_allclose(
        points(fitter.read(as_table)), expected, atol=1e-4
    )  # the files keep three decimals
    with pytest.raises(InputError, match="ZP_FLUXCAL is -9"):
        fitter.read(simulated(NEW, ("31.40", "-9")))


def test_dust_is_corrected_once(fitter, simulated):
    dusty = simulated(OLD, ("MWEBV: 0.0", "MWEBV: 0.1\nMWEBV_APPLYFLAG: 0"))
    assert fitter.read(dusty).mwebv == 0.1
    assert fitter.read(as_fits(dusty, {"MWEBV_APPLYFLAG": 1}, {"MWEBV": 0.1})).mwebv == 0
    corrected = simulated(OLD, ("MWEBV: 0.0", "MWEBV: 0.1\nMWEBV_APPLYFLAG: 1 # corrected"))
    fit = fitter.fit(fitter.read(corrected, mwebv=0.2))
    assert fit.best_fit[4] == pytest.approx(20.880, abs=5e-4)


def test_another_dust_ratio_is_refused(fitter, simulated):
    with pytest.raises(InputError, match=r"mwr_v is 2\.5"):
        fitter.read(simulated("ztf_clean.csv", ("mwebv: 0", "mwebv: 0.1\n# mwr_v: 2.5")))


@pytest.mark.parametrize(
    "name",
    ["ztf_clean.csv", "ztf_flags.csv", "ztf_zero_error.csv", "magnitudes.csv", "microjansky.csv"],
)
def test_flags_magnitudes_and_janskys_give_the_clean_fit(fitter, simulated, name):
    _, _, x1, c, mb = fitter.fit(fitter.read(simulated(name))).best_fit
    assert (x1, mb) == pytest.approx((0.43, 18.14), abs=0.005)
    assert c == pytest.approx(0.035, abs=0.001)


@given(flags=st.lists(st.integers(0, 2047), min_size=1, max_size=8))
def test_ztf_drops_the_five_low_bits_alone(fitter, tmp_path_factory, flags):
    path = tmp_path_factory.getbasetemp() / "ZTF18aaqfziz_lc.csv"
    rows = "".join(f"{day} ztfg 5 1 30 {flag}\n" for day, flag in enumerate(flags))
    path.write_text(f"{HEADER}mjd filter flux flux_err ZP flag\n{rows}")
    curve = fitter.read(path)
    assert curve.name == "ZTF18aaqfziz"
    assert curve.time.tolist() == [day for day, flag in enumerate(flags) if flag % 32 == 0]


def test_another_surveys_flags_are_not_guessed_at(fitter, simulated):
    des = [("ztf", "des")]
    with pytest.raises(InputError, match="only ZTF's flags"):
        fitter.read(simulated("ztf_clean.csv", *des))
    assert len(fitter.read(simulated("ztf_clean.csv", *des, (" 1280", " 0")))) == 33


# Each is a point of magnitude 20 ± 0.10857, which is 36.308 ± 3.6308 μJy.
@pytest.mark.parametrize(
    "table",
    [
        "mjd,band,flux (mJy),flux_err (mJy)\n1,ztfg,0.036308,0.0036308",
        "mjd,band,flux [µJy],flux_err\n1,ztfg,36.308,3.6308",
        "mjd,band,flux_nJy,flux_err_nJy,zp\n1,ztfg,36308,3630.8,31.4",
        "# flux_unit: microjansky\nmjd,band,flux,flux_err\n1,ztfg,36.308,3.6308\n2,ztfg,,",
        "mjd,fid,magpsf,sigmapsf,isdiffpos\n1,1,20,0.10857,t\n1,1,20,0.10857,t",
        "mjd,band,mag,magerr\n1,ztfg,20,0.10857\n2,ztfg,20.5,\n3,ztfg,99,99\n4,ztfg,,",
        "mjd,band,mag,e_mag,upperlimit\n1,ztfg,20,0.10857,False\n2,ztfg,20.5,0.3,True",
        "MJD,filter,unforced_mag,unforced_mag_error,forced_ujy,forced_ujy_error\n1,ztfg,20,0.10857,,",
        "mjd,band,mag,mag_err,flux,flux_err,zp\n1,ztfg,15,0.5,100,10,25",
        "mjd,band,mag,magerr\n1,ZTFG,20,0.10857",
        "mjd,band,survey,mag,magerr\n1,g,ZTF,20,0.10857",
    ],
)
def test_brokers_exports_are_read(fitter, tmp_path, table):
    (tmp_path / "sn.csv").write_text(f"{HEADER}{table}\n", encoding="utf-8")
    curve = fitter.read(tmp_path / "sn.csv")
    assert_allclose(points(curve), [[1, 100, 10]], rtol=1e-4)
    assert [band.name for band in curve.bands] == ["ztfg"]


def test_a_negative_difference_keeps_its_sign(fitter, tmp_path):
    (tmp_path / "sn.csv").write_text(f"{HEADER}mjd,fid,magpsf,sigmapsf,isdiffpos\n1,2,20,0.1,-1\n")
    assert fitter.read(tmp_path / "sn.csv").flux == pytest.approx([-100])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("flux,flux_err\n1,ztfg,5,1", "no zero point"),
        ("flux_ujy,flux_ujy_err,zp\n1,ztfg,5,1,25", "means a zp of 23.9"),
        ("flux_ujy,flux_mjy_err\n1,ztfg,5,1", "errors are not"),
        ("flux_ujy,flux_ujy_err,zpsys\n1,ztfg,5,1,vega", "AB, not vega"),
        ("mag,magerr\n1,ztfg,20,0", "line 4.* must be positive"),
        ("mag,magerr\n1,ztfg,20,", "only limits"),
        ("mag,magerr,z\n1,ztfg,20,0.1,0.1\n2,ztfg,20,0.1,0.2", "both 0.1 and 0.2"),
        ("flux,flux_err,zp,cov\n1,ztfg,5,1,25,x", "must list 1 covariances"),
    ],
)
def test_a_doubtful_table_is_refused(fitter, tmp_path, table, message):
    (tmp_path / "sn.csv").write_text(f"{HEADER}mjd,band,{table}\n")
    with pytest.raises(InputError, match=message):
        fitter.read(tmp_path / "sn.csv")


def test_ecsvs_units_and_sncosmos_covariance_are_used(fitter, tmp_path):
    from astropy.table import Table

    covariance = np.array([[4.0, 1.0], [1.0, 9.0]])
    columns = {"time": [1, 2], "band": ["ztfg", "ztfr"], "flux": [5.0, 6.0], "fluxerr": [2.0, 3.0]}
    table = Table(columns | {"fluxcov": covariance}, meta={"z": 0.1, "mwebv": 0})
    table["flux"].unit = table["fluxerr"].unit = "uJy"
    table.write(tmp_path / "sn.ecsv")
    curve, scale = fitter.read(tmp_path / "sn.ecsv"), 10 ** (0.4 * (25 - 23.9))
    assert_allclose(curve.flux, np.array([5, 6]) * scale)
    assert_allclose(curve.noise, covariance * scale**2)


def test_snfits_weights_are_refused_not_dropped(fitter, jla, tmp_path):
    (tmp_path / "lc-sn.list").write_text("@WEIGHTMAT w.dat\n" + jla("sn2004ey").read_text())
    with pytest.raises(InputError, match="WEIGHTMAT"):
        fitter.read(tmp_path / "lc-sn.list")


def test_snanas_loose_text_is_read_as_snana_reads_it(fitter, simulated):
    edits = [
        ("VARLIST:", "VARLIST"),
        ("245.245 3.000", "245.245 3.000 25.9"),
        ("\nMWEBV", " MWEBV"),
    ]
    loose = fitter.read(simulated(OLD, *edits, to="loose.dat"))
    assert_allclose(points(loose), points(fitter.read(simulated(OLD))))


def test_every_hst_and_asassn_curve_of_pantheonplus_is_read(examples):
    fitter = LightCurveFitter(filters=dict.fromkeys("abcdefghijopqstuvwxzBCDE", "sdssr"))
    for survey, size in [("PS1_HST_COMBINED_TEXT_DS17", 50), ("ASASSN", 17)]:
        sources = find_sources([examples(f"../pantheonplus/photometry/{survey}")])
        assert len(sources) == size
        for source in sources:
            rows = [line.split() for line in source.path.read_text().split("\n")]
            titles = next(row for row in rows if row and row[0].startswith("VARLIST"))
            flux = [float(row[titles.index("FLUXCAL")]) for row in rows if row[:1] == ["OBS:"]]
            assert_allclose(fitter.read(source.path, mwebv=0).flux * 10, flux)


def test_ignored_epochs_go_by_snanas_letter_and_tolerance(fitter, simulated, tmp_path):
    entries = ["60988.002 g", "60994.003 g", "61000.0 LSST-r"]
    (tmp_path / "mine.IGNORE").write_text("".join(f"IGNORE: fullnames {e}\n" for e in entries))
    curve = fitter.read(simulated("full_band_names.dat"))
    kept = {(time, curve.bands[i].name) for time, i in zip(curve.time, curve.band, strict=True)}
    assert len(kept) == 25
    assert not kept & {(60988, "lsstg"), (61000, "lsstr")}


def test_ps1_keeps_the_points_that_pantheonplus_fitted(fitter, examples, data):
    published = pd.read_csv(data("sn_data/PantheonPlus/Pantheon+SH0ES.dat"), sep=r"\s+")
    published = published[published.IDSURVEY == 15].set_index("CID")
    folder, excess = examples("../pantheonplus/photometry/Pantheon_PS1MD"), []
    for source in find_sources([folder]):
        if source.name in published.index:
            curve, row = fitter.read(source.path), published.loc[source.name]
            used = fitter.window.usable_bands(fitter.salt, curve)[curve.band]
            excess.append((used & fitter.window.select(curve, row.PKMJD)).sum() - 4 - row.NDOF)
    assert np.mean(np.equal(excess, 0)) > 0.9


@pytest.fixture
def model_with(examples, tmp_path):
    """Pantheon+'s model under another INFO file."""

    def load(info):
        folder = tmp_path / "model"
        shutil.copytree(examples("SALT2.B21_MODEL000"), folder, dirs_exist_ok=True)
        (folder / "SALT2.INFO").unlink()
        (folder / "SALT2.INFO").write_text(info)
        return LightCurveFitter(str(folder)).salt

    return load


def test_a_models_info_file_sets_its_errors_and_range(fitter, simulated, model_with):
    curve = fitter.read(simulated(OLD))
    info = "MAGERR_FLOOR: 0.05\nMAGERR_LAMOBS: 0.2 4000 5000\nRESTLAMBDA_RANGE: 2800 6000"
    plain, tweaked = model_with(""), model_with(info)
    before, after = (
        FluxModel(salt, curve).relative_covariance(curve, [61000, 1, 0, 0]).diagonal() * 1.0857**2
        for salt in (plain, tweaked)
    )
    in_g = np.array([band.name == "lsstg" for band in curve.bands])[curve.band]
    assert before.min() < 0.05**2
    assert_allclose(after, np.where(in_g, before + 0.2**2, before.clip(0.05**2)), rtol=1e-3)
    assert [band.name for band in curve.bands if not tweaked.covers(band, 0.2)] == ["lssti"]


@pytest.mark.parametrize(
    "info",
    [
        "MAGSHIFT: DES g 0.01",
        "COLOR_OFFSET: 0.1",
        "COLORCOR_PARAMS: 2800 7000 4 -0.5 0.78 -0.47 0.08\nCOLORLAW_VERSION: 1",
    ],
)
def test_what_cannot_be_applied_of_an_info_file_is_refused(model_with, info):
    with pytest.raises(InputError, match=info.partition(":")[0]):
        model_with(info)
