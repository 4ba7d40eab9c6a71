"""`post` refuses every overlap that a plain run does."""

import pytest
from cobaya import LoggedError, run

PLUS, DES, UNION, CMB, BAO, GC, BBN = (
    f"cobaya_snia.{name}" for name in ["PantheonPlus", "DESY5", "Union3", "CMB", "BAO", "GC", "BBN"]
)
OURS, STOCK = (PLUS, BAO, CMB), ("sn.union3", "bao.desi_dr2", CMB)


@pytest.fixture(scope="module")
def post(tmp_path_factory, packages):
    folder = tmp_path_factory.mktemp("chains")
    roots = {OURS: str(folder / "ours"), STOCK: str(folder / "stock")}
    for names, root in roots.items():
        info = {"theory": {"cobaya_snia.Background": None}, "likelihood": dict.fromkeys(names)}
        run(info | {"sampler": {"mcmc": {"max_samples": 5, "seed": 1}}, "output": root})

    def process(chain, add, remove=()):
        block = {"output": None, "add": {"likelihood": add}, "remove": {"likelihood": list(remove)}}
        columns = run({"output": roots[chain], "post": block})[1].samples()[0].columns
        return {name.removeprefix("chi2__") for name in columns}

    return process


@pytest.mark.parametrize(
    ("chain", "add", "kept"),
    [
        (OURS, {DES: None}, PLUS),
        (OURS, {UNION: {"suffix": "_2"}}, PLUS),
        (OURS, {"sn.union3": None}, PLUS),
        (OURS, {"bao.desi_dr2": None}, BAO),
        (OURS, {GC: None}, BAO),
        (OURS, {"old": {"class": CMB, "dataset": "planck2015"}}, CMB),
        (OURS, {"full": {"external": "lambda H0: 0", "type": "CMB"}}, CMB),
        (STOCK, {UNION: None}, "sn.union3"),
        (STOCK, {BAO: None}, "bao.desi_dr2"),
    ],
)
def test_added_data_may_not_overlap_kept_data(chain, add, kept, post):
    with pytest.raises(LoggedError, match=f"count twice. List {kept} under `remove`"):
        post(chain, add)
    found = post(chain, add, [kept])
    assert set(add) <= found and kept not in found


def test_added_data_may_not_overlap_each_other(post):
    with pytest.raises(LoggedError, match=r"count twice\. Drop one"):
        post(OURS, {GC: None, "bao.desi_dr2": None}, [BAO])


def test_separate_data_can_be_added(post):
    add = {BBN: None, "bao.sixdf_2011_bao": None, GC: {"independent": True}}
    assert {*add, *OURS} <= post(OURS, add)


def test_an_added_sample_needs_a_suffix_of_its_own(post):
    with pytest.raises(LoggedError, match="`suffix: _2`"):
        post(OURS, {UNION: {"independent": True}})
    assert "sn_chi2_2" in post(OURS, {UNION: {"independent": True, "suffix": "_2"}})
