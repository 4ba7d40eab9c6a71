"""Real releases, against Cobaya's own likelihoods and published values."""

import numpy as np
import pytest
from cobaya.model import get_model
from cobaya.run import run
from iminuit import Minuit

PLANCK = {"H0": 67.25, "ombh2": 0.02225203, "omch2": 0.1198657}
# Our class: Cobaya's, its folder, and its -2 ln L at PLANCK in Cobaya's own tests
STANDARDISED = {
    "Pantheon": ("sn.pantheon", "Pantheon", 1035.305),
    "PantheonPlus": ("sn.pantheonplus", "PantheonPlus", 1403.689),
    "PantheonPlusSH0ES": ("sn.pantheonplusshoes", "PantheonPlus", 1496.965),
    "Union3": ("sn.union3", "Union3", 26.314),
    "DESY5": ("sn.desy5", "DESY5", 1644.935),
    "DESDovekie": ("sn.desdovekie", "DES-Dovekie", 1632.346),
}
FREE = {name: {"prior": [-5, 5]} for name in ("omch2", "omk", "w", "wa")}
ELSEWHERE = [[0.1, 0.08, -1, 0], [0.14, -0.05, -0.7, -1.1]]


def on_camb(likelihood, params):
    camb = {"path": "global", "extra_args": {"dark_energy_model": "ppf"}}
    return get_model({"theory": {"camb": camb}, "likelihood": likelihood, "params": params})


def fit(model):
    names = list(model.parameterization.sampled_params())
    start = model.prior.reference(random_state=np.random.default_rng(0))
    minuit = Minuit(lambda x: -2 * model.logpost(x), start, name=names)
    minuit.errors = 0.01
    return minuit.migrad().hesse()


@pytest.mark.parametrize("name", STANDARDISED)
def test_standardised_releases_equal_cobayas_on_camb(name, data, model):
    stock, folder, expected = STANDARDISED[name]
    data(f"sn_data/{folder}")
    params = FREE | {"H0": PLANCK["H0"], "ombh2": PLANCK["ombh2"]}
    ours = model(name, dark_energy="cpl", params=params | {"omegam": {"derived": True}})
    both = on_camb({stock: None, f"cobaya_snia.{name}": {"independent": True}}, params)
    planck = [PLANCK["omch2"], 0, -1, 0]
    for _ in range(2):  # on the exact path, and then on the tuned one
        assert -2 * ours.loglike(planck)[0] == pytest.approx(expected, abs=0.02)
        for point in ELSEWHERE:
            theirs, ours_on_camb = -2 * both.loglikes(point)[0]
            assert ours_on_camb == pytest.approx(theirs, abs=0.01)
            assert -2 * ours.loglike(point)[0] == pytest.approx(theirs, abs=0.05)
        for omch2 in np.linspace(0.1, 0.14, 20):
            ours.loglike([omch2, 0, -1, 0]), both.loglike([omch2, 0, -1, 0])
    assert ours.likelihood[f"cobaya_snia.{name}"].term.patch(batch=False)


def test_six_matrix_jla_equals_cobayas_on_camb(data, model):
    data("sn_data/JLA_standin")
    options = {"dataset_file": "JLA_standin/standin.dataset"}
    params = {"H0": 70, "ombh2": 0.0224, "omch2": FREE["omch2"], "w": FREE["w"]}
    stock = on_camb({"sn.jla": options}, params)
    ours = model("JLA", options, "wcdm", params=params | {"omegam": {"derived": True}})
    points = np.random.default_rng(0).normal([0.12, -1, 0.14, 3.1], [0.02, 0.2, 0.02, 0.2], (30, 4))
    for point in points:
        assert -2 * ours.loglike(point)[0] == pytest.approx(-2 * stock.loglike(point)[0], abs=0.01)
    assert ours.likelihood["cobaya_snia.JLA"].term.patch(batch=False)


def test_the_parts_of_the_likelihood_are_reported_apart(v0only, model):
    point = {"omegam": 0.3, "alpha": 0.14, "beta": 3.1}
    result = model("JLA", v0only | {"statistic": "bayesian"}).logposterior(point, as_dict=True)
    assert result["derived"]["sn_chi2"] == pytest.approx(692.611, abs=0.002)
    assert result["derived"]["sn_logdet"] == pytest.approx(-2676.450, abs=0.002)
    assert result["derived"]["chi2__SN"] == pytest.approx(692.611 - 2676.450 + 12.406, abs=0.003)


@pytest.mark.parametrize("hubble", [60, 70])
def test_sampled_offsets_absorb_the_hubble_constant(v0only, model, hubble):
    sampled = model("JLA", v0only | {"offsets": "sample"}, params={"H0": hubble})
    point = {"omegam": 0.3, "alpha": 0.14, "beta": 3.1, "M1": 24.1160, "M2": 24.0498}
    assert -2 * sampled.loglike(point)[0] == pytest.approx(692.611, abs=0.003)


# Q, and then the best omegam, alphas and betas, from an independent dense implementation
REFERENCE = [
    ("JLA", "chi2", "constant", "692.52 0.3075 0.1403 3.099"),
    ("JLA", "bayesian", "constant", "737.7 0.3366 0.1268 2.629"),
    ("JLA", "chi2", "linear", "692.11 0.308 0.144 -0.017 3.06 0.13"),
    ("JLA", "bayesian", "linear", "755.4 0.365 0.136 -0.043 3.00 -1.29"),
    ("JLA", "chi2", "binned", "687.34 0.323 0.144 0.126 0.133 3.09 3.21 2.56"),
    ("JLA", "bayesian", "binned", "742.3 0.377 0.131 0.106 0.114 2.74 2.75 1.44"),
    ("SNLS3", "chi2", "constant", "407.77 0.2267 1.424 3.257"),
    ("SNLS3", "chi2", "linear", "375.68 0.238 1.41 0.06 1.53 4.85"),
]


@pytest.mark.parametrize(("name", "statistic", "evolution", "expected"), REFERENCE)
def test_minimize_gives_the_reference_fits(
    name, statistic, evolution, expected, v0only, data, info
):
    data(f"sn_data/{name}")
    options = {"statistic": statistic, "evolution": evolution, "offsets": "sample"}
    sampler = {"minimize": {"seed": 1}}
    _, result = run(info(name, options | (v0only if name == "JLA" else {}), sampler=sampler))
    best = result.products()["minimum"]
    names = ["sn_chi2", *result.model.parameterization.sampled_params()][:-2]
    for parameter, figure in zip(names, expected.split(), strict=True):
        last_digit = 10.0 ** -len(figure.partition(".")[2])
        assert best[parameter] == pytest.approx(float(figure), abs=3 * last_digit), parameter


@pytest.mark.parametrize(
    ("name", "folder", "omegam", "error"),
    [
        ("JLACompressed", "jla_release", 0.295, 0.034),
        ("Pantheon", "sn_data/Pantheon", 0.299, 0.022),
        ("PantheonPlus", "sn_data/PantheonPlus", 0.332, 0.018),
        ("Union3", "sn_data/Union3", 0.356, 0.027),
        ("DESY5", "sn_data/DESY5", 0.352, 0.017),
        ("DESDovekie", "sn_data/DES-Dovekie", 0.330, 0.015),
    ],
)
def test_each_release_gives_its_matter_density(name, folder, omegam, error, data, model):
    data(folder)
    result = fit(model(name))
    assert result.values["omegam"] == pytest.approx(omegam, abs=0.001)
    assert result.errors["omegam"] == pytest.approx(error, abs=0.001)


def test_compressed_jla_gives_the_releases_check_value(data, model):
    data("jla_release")
    assert -2 * model("JLACompressed").loglike([0.295])[0] == pytest.approx(33.62, abs=0.01)


def test_only_the_cepheids_bring_in_the_hubble_constant(data, model):
    data("sn_data/PantheonPlus")
    plain, calibrated = model("PantheonPlus"), model("PantheonPlusSH0ES")
    assert list(plain.parameterization.sampled_params()) == ["omegam"]
    assert len(plain.likelihood["cobaya_snia.PantheonPlus"].sample) == 1590
    assert len(calibrated.likelihood["cobaya_snia.PantheonPlusSH0ES"].sample) == 1657
    assert fit(calibrated).values["H0"] == pytest.approx(73.5, abs=0.1)


class TestOfficialJLA:
    """These need all six of JLA's matrices."""

    @pytest.fixture(autouse=True)
    def matrices(self, data):
        data("sn_data/JLA/jla_va_covmatrix.dat")

    def test_cobayas_check_value(self, model):
        jla = model("JLA", params=PLANCK | {"omegam": {"derived": True}})
        assert -2 * jla.loglike([0.1325237, 2.959805])[0] == pytest.approx(700.582, abs=0.02)

    def test_the_releases_check_value(self, model):
        offset = -19.05 + 25 + 5 * np.log10(299792.458 / 70)
        point = {"omegam": 0.295, "alpha": 0.141, "beta": 3.101, "M1": offset, "M2": offset - 0.07}
        chi2 = -2 * model("JLA", {"offsets": "sample"}).loglike(point)[0]
        assert chi2 == pytest.approx(682.9, abs=0.1)

    def test_the_published_matter_density(self, model):
        result = fit(model("JLA", {"offsets": "sample"}))
        assert result.values["omegam"] == pytest.approx(0.295, abs=0.002)
        assert result.errors["omegam"] == pytest.approx(0.034, abs=0.002)
