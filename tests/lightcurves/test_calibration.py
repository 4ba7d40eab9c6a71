"""SNANA's kcor files, many surveys in one batch, and the fits' responses to their calibration."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from cobaya import LoggedError
from cobaya.model import get_model
from dense_formula import sample_with
from numpy.testing import assert_allclose

from cobaya_snia import InputError, LightCurveFitter
from cobaya_snia.cli import main
from cobaya_snia.core.lightcurves.results import STANDARD
from cobaya_snia.core.supernovae.sample import Modes
from cobaya_snia.files.lightcurves.labels import Label
from cobaya_snia.files.lightcurves.sources import find_sources
from cobaya_snia.files.lightcurves.zero_points import dust_errors, read_zero_points
from cobaya_snia.files.supernovae.repeats import best_of_each

CURVE = "zero_point_27.5.dat"
WAVE = np.arange(3000.0, 11000.0, 5.0)


@pytest.fixture
def kcor(sncosmo, tmp_path):
    """A kcor file of LSST's filters, whose star is no AB source but has its AB magnitudes."""
    from astropy.io import fits

    def write(name="kcor.fits", letters="gri", star=(), photometry=(), shift=()):
        spectrum = sncosmo.specmodel.SpectrumModel(WAVE, 1e-13 * (WAVE / 5000) ** -3)
        bands = [sncosmo.get_bandpass(f"lsst{letter}") for letter in letters]
        names = [f"CAM-{letter}" for letter in letters]
        ab = sncosmo.get_magsystem("ab")
        magnitudes = [ab.band_flux_to_mag(spectrum.bandflux(band), band) for band in bands]

        def each(given):
            return np.array([dict(given).get(letter, 0.0) for letter in letters])

        curves = [band(WAVE - moved) for band, moved in zip(bands, each(shift), strict=True)]
        offsets = {"Filter Name": names, "Primary Name": ["BD17"] * len(names)}
        offsets |= {"Primary Mag": magnitudes + each(star), "ZPoff(SNpot)": each(photometry)}
        tables = {
            "ZPoff": offsets,
            "FilterTrans": {"wavelength": WAVE, **dict(zip(names, curves, strict=True))},
            "PrimarySED": {"wavelength": WAVE, "BD17": spectrum.flux},
        }
        parts = [
            fits.BinTableHDU(np.rec.fromarrays(list(t.values()), names=list(t)), name=title)
            for title, t in tables.items()
        ]
        fits.HDUList([fits.PrimaryHDU(), *parts]).writeto(tmp_path / name, overwrite=True)
        return tmp_path / name

    return write


@pytest.fixture
def two_surveys(simulated):
    """One supernova from two surveys that sncosmo does not know, and another from the second."""
    return [
        simulated(CURVE, ("LSST", survey), ("SNID: old", f"SNID: {name}"), to=f"{survey}{name}.dat")
        for survey, name in [("ONE", "a"), ("TWO", "a"), ("TWO", "b")]
    ]


def best(path, known=(), **options):
    fitter = LightCurveFitter(ess=None, **options)
    return fitter.fit(fitter.read(path, **dict(known)))


def test_a_kcor_file_gives_what_sncosmos_filters_give(simulated, kcor):
    path = simulated(CURVE)
    usual = best(path).best_fit[STANDARD]
    assert_allclose(best(path, kcor_files=kcor()).best_fit[STANDARD], usual, atol=2e-4)
    # A star that is called fainter makes the same numbers mean more light.
    for option, change in [("star", -0.1), ("photometry", 0.1)]:
        moved = best(path, kcor_files=kcor(**{option: dict.fromkeys("gri", 0.1)}))
        assert_allclose(moved.best_fit[STANDARD] - usual, [change, 0, 0], atol=2e-4)


@pytest.mark.parametrize(
    ("folder", "name", "number"),
    [
        ("Pantheon_PS1MD", "PS1_v6_1", 15),
        ("CSPDR3_anthony", "CSPDR3_v6_1", 5),
        ("PS1_HST_COMBINED_TEXT_DS17", "PS1_HST_COMBINED_ADAMRECAL", 106),
    ],
)
def test_pantheon_plus_is_reproduced_in_its_own_columns(
    batch, data, examples, tmp_path, folder, name, number
):
    release = data("../examples/pantheonplus")
    table = pd.read_csv(data("sn_data/PantheonPlus/Pantheon+SH0ES.dat"), sep=r"\s+", index_col=0)
    table = table[number == table.IDSURVEY]
    sources = find_sources([release / "photometry" / folder])
    batch(
        [source.path for source in sources if source.name in table.index][:15],
        calibration=release / f"kcor/kcor_{name}.fits",
        model=examples("SALT2.B21_MODEL000"),
        dust="f99",
        metadata=sorted((release / "header_overrides").iterdir()),
        posterior=False,
    )
    ours = pd.read_csv(tmp_path / "fits/fits.FITRES", sep=r"\s+", comment="#", dtype={"CID": str})
    ours = ours.set_index("CID")
    theirs = table.loc[ours.index]
    for column, limit in {"mB": 0.01, "x1": 0.03, "c": 0.02 if number == 5 else 0.01}.items():
        assert abs((ours[column] - theirs[column]).median()) < limit
    for column in ("IDSURVEY", "zHEL", "zCMB", "zHD", "zHDERR", "VPECERR"):
        assert_allclose(ours[column], theirs[column], atol=3e-5)
    assert_allclose(ours.mB, 10.635 - 2.5 * np.log10(ours.x0))


def test_each_survey_has_its_own_file_and_a_shared_supernova_counts_once(
    two_surveys, kcor, tmp_path, sample_of
):
    files = [f"one={kcor()}", f"TWO={kcor('two.fits', star=dict.fromkeys('gri', 0.1))}"]
    options = [word for file in files for word in ("--calibration", file)]
    output = ["-o", str(tmp_path / "fits"), "--no-posterior", "--workers", "1"]
    assert main(["fit-lightcurves", *map(str, two_surveys), *options, *output]) == 0
    table = pd.read_csv(tmp_path / "fits/fits.csv", index_col="name")
    assert list(table.index) == ["a@ONE", "a@TWO", "b"]
    assert_allclose(table.mb - table.mb.iloc[0], [0, -0.1, -0.1], atol=1e-4)
    assert len(sample_of(tmp_path / "fits")) == 2
    assert len(sample_of(tmp_path / "fits/fits.FITRES")) == 2
    assert len(sample_of(None, table=tmp_path / "fits")) == 2


def test_mistakes_in_calibration_are_named(batch, two_surveys, kcor):
    whole, short = kcor(), kcor("short.fits", "gr")
    for calibration, cause in [
        ({"ONE": whole, "TWO": short}, "band TWO:i is not among CAM-g, CAM-r, in .*short.fits"),
        ([whole, short], "each needs a survey of its own"),
        ({"ONE": whole, "THREE": whole}, "THREE=.* serves no curve. Their surveys are ONE, TWO"),
        (two_surveys[0], "cannot read .* as the FITS file"),
    ]:
        with pytest.raises(InputError, match=cause):
            batch(two_surveys, calibration=calibration)
    fits = batch(two_surveys, calibration={"ONE": whole, "TWO": short}, filters={"TWO:i": "skip"})
    assert [len(fit.bands) for fit in fits.values()] == [3, 2, 2]


def test_responses_equal_refits(simulated, kcor):
    path, dusty = simulated(CURVE), {"mwebv": 0.1}
    fit = best(path, dusty, kcor_files=kcor())
    changes = [(-0.01, dusty, {"star": {band: 0.01}}) for band in "gir"]
    changes += [(5, dusty, {"shift": {band: 5}}) for band in "gir"]
    changes += [(0.005, {"mwebv": 0.105}, {})]
    assert fit.bands == ("LSST:g", "LSST:i", "LSST:r")
    errors = np.sqrt(fit.hessian_covariance.diagonal())
    for response, (step, known, options) in zip(fit.responses, changes, strict=True):
        change = (best(path, known, kcor_files=kcor(**options)).best_fit - fit.best_fit) / errors
        share = 0.05 if "shift" in options else 0.02  # a filter's move is less linear
        assert np.linalg.norm(step * response / errors - change) < share * np.linalg.norm(change)


def test_folders_share_the_modes_of_one_covariance(batch, two_surveys, kcor, tmp_path, sample_of):
    labels = [f"{survey} {band} " for survey in ("UNUSED", "ONE", "two") for band in "gir"]
    root = np.random.default_rng(0).normal(0, 0.003, (9, 4))  # singular, as shared bands make it
    np.savez(tmp_path / "errors.npz", labels=labels, cov=root @ root.T)
    options = {"calibration": kcor(), "zero_points": tmp_path / "errors.npz", "posterior": False}
    (first,) = batch(two_surveys[:1], **options).values()
    (tmp_path / "fits").rename(tmp_path / "first")
    (second,) = batch(two_surveys[2:], **options).values()
    slopes = np.zeros((2, 3, 9))
    slopes[0, :, 3:6], slopes[1, :, 6:] = (f.responses[:3, STANDARD].T for f in (first, second))
    modes = sample_of([tmp_path / "first", tmp_path / "fits"]).systematics.shifts
    modes = np.stack([modes[quantity] for quantity in range(3)], axis=1).reshape(6, -1)
    expected = slopes.reshape(6, 9) @ root
    assert_allclose(modes @ modes.T, expected @ expected.T, atol=1e-12)
    alone = sample_of(tmp_path / "fits").systematics.shifts[0]
    assert_allclose(alone @ alone.T, expected[3] @ expected[3])

    again = {"fits": tmp_path / "first", "covariance": tmp_path / "first/calibration_modes.npz"}
    with pytest.raises(LoggedError, match="Folders share their errors"):
        sample_of([again, tmp_path / "fits"])


def test_of_two_rows_the_one_with_modes_is_kept():
    sample = sample_with("modes", 4)
    moved = np.array([[0.0], [0.01], [0.01], [0.01]])
    errors = np.array([0.01, 0.02, 0.02, 0.01])[:, None, None] * np.eye(3)
    twice = replace(sample, names=np.array([*"aabb"]), z_cmb=np.full(4, 0.1), errors=errors)
    kept = best_of_each(replace(twice, systematics=Modes({0: moved})), "list")
    assert_allclose(kept.values, sample.values[[1, 3]])


def test_a_fitted_band_without_a_zero_point_is_refused(batch, simulated, tmp_path):
    (errors := tmp_path / "errors.txt").write_text("LSST g 0.01\nLSST r 0.02\n")
    with pytest.raises(InputError, match="lacks LSST:i, which would be fitted"):
        batch(simulated(CURVE), zero_points=errors)
    (fit,) = batch(simulated(CURVE), zero_points=errors, wavelengths=(3000, 6000)).values()
    modes = np.load(tmp_path / "fits/calibration_modes.npz")
    assert_allclose(modes["mb"], [fit.responses[:2, 4] * [0.01, 0.02]])


def test_filter_shifts_and_dust_are_modes_too(simulated, tmp_path):
    rows = "".join(f"lsst,{band},0,{5 * (band == 'g')}\n" for band in "gri")
    (path := tmp_path / "errors.csv").write_text(f"survey,band,error,shift_error\n{rows}")
    fit = best(simulated(CURVE), {"mwebv": 0.1})
    colours = (read_zero_points(path) | dust_errors(0.05)).modes([fit]).shifts[2][0]
    assert_allclose(colours[colours != 0], fit.responses[[3, 6], 3] * [5, 0.005])


@pytest.mark.parametrize(
    "text",
    [
        "DES g 0.01\nDES r 0.02\n",
        "# errors\ndes:g, 0.01\ndes:r, 0.02\n",
        "Our zero points\n\nLabel;Sigma\nDES-g;0,01\nDES-r;0,02\n",
        "error\tFilter\tSurvey\n0.01\tg\tDES\n0.02\tr\tDES\n",
    ],
)
def test_lists_of_errors_read_alike(tmp_path, text):
    (path := tmp_path / "errors.txt").write_text(text)
    errors = read_zero_points(path)
    assert errors.labels == ("DES:g", "DES:r")
    assert_allclose(errors.covariance, np.diag([1e-4, 4e-4]))


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"cov": np.eye(3)}, "must be 2 x 2"),
        ({"cov": [[1e-4, 2e-4], [2e-4, 1e-4]]}, "negative eigenvalue"),
        ({"cov": [[1e-4, 5e-5], [0, 1e-4]]}, "not symmetric"),
        ({"errors": [5, 5]}, "DES:g is 5. Give it in magnitudes"),
        ({"errors": [0.01, 0.01], "labels": ["DES g", "des-g"]}, "DES:g more than once"),
        ({"matrix": np.eye(2)}, "must hold `labels`"),
    ],
)
def test_a_bad_covariance_is_refused(tmp_path, arrays, cause):
    np.savez(tmp_path / "errors.npz", **{"labels": ["DES g", "DES r"]} | arrays)
    with pytest.raises(InputError, match=cause):
        read_zero_points(tmp_path / "errors.npz")


@pytest.mark.parametrize(
    ("survey", "text", "key", "other"),
    [
        ("PS1MD", "g", "PS1:g", "PS1:G"),
        ("", "ztfg", ":ztfg", "ZTF:r"),
        ("ZTF", "ztfg", "ZTF:g", ":r"),
        ("SNLS", "MEGACAMPSF::z", "SNLS:z", "SDSS:z"),
        ("LOWZ(CFA3K)", "CFA3K-V/r", "CFA3K:V", "CFA3K:r"),
    ],
)
def test_a_band_answers_to_its_usual_labels(survey, text, key, other):
    assert key in Label(survey, text).keys and other not in Label(survey, text).keys


def test_the_likelihood_of_one_curve_takes_a_kcor_file(simulated, kcor):
    options = {"file": str(simulated(CURVE, ("LSST", "MINE"))), "calibration": str(kcor())}
    model = get_model({"likelihood": {"cobaya_snia.LightCurve": options}})
    fit = best(options["file"], kcor_files=options["calibration"])
    assert model.loglike(fit.best_fit[:4])[0] == pytest.approx(-fit.chi2 / 2, abs=1e-3)
