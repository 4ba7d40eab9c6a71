"""The table reader gives one result however a table was saved, and says where a fault is."""

import pytest

from cobaya_snia import InputError
from cobaya_snia.files.probes import load_measurements
from cobaya_snia.files.tables import read_table

ALIASES = {"name": ["CID"], "z": ["zHD", "zcmb"], "x1_err": ["dx1"]}
CLEAN = "name z x1_err\nSNé 0.5 0.25\n007 1.5 0.125\n"
ECSV = """# %ECSV 1.0
# ---
# datatype:
# - {name: name, datatype: string}
# - {name: z, datatype: float64}
# - {name: x1_err, datatype: float64}
# meta: !!omap
# - {MWEBV: 0.02}
# schema: astropy-2.0
"""
SAVED = {
    "clean": CLEAN,
    "commented header": "#" + CLEAN,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(" ", "\t"),
    "aligned with tabs": "name\tz\tx1_err\nSNé\t0.5\t0.25\n007\t\t1.5\t0.125\n",
    "commas": CLEAN.replace(" ", ", "),
    "decimal commas": CLEAN.replace(" ", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(" ", "\t").replace(".", ","),
    "quoted": '"name","z","x1_err"\n"SNé","0.5","0.25"\n"007","1.5","0.125"',
    "title and empty rows": "Name and z of 2 SNe,,\n,,\n"
    + CLEAN.replace(" ", ",").replace("\n", "\n,,\n"),
    "empty last column": CLEAN.replace(" ", ",").replace("\n", ",\n"),
    "unnamed index": ",name,z,x1_err\n0,SNé,0.5,0.25\n1,007,1.5,0.125\n",
    "comments": "# name, z and x1_err are below\n" + CLEAN.replace("5\n", "5 # ok\n# z\n\n"),
    "labelled header": "# Columns: " + CLEAN,
    "case, order and units": "X1ERR,Z [cmb],CID\n0.25,0.5,SNé\n0.125,1.5,007\n",
    "preferred spelling": "zCMB name zHD dx1\n9 SNé 0.5 0.25\n9 007 1.5 0.125\n",
    "joined end to end": "name z dx1\nSNé 0.5 0.25\nname z dx1\n007 1.5 0.125\n",
    "header longer than the rows": CLEAN.replace("x1_err", "x1_err biascor"),
    "Fortran and macOS": CLEAN.replace("0.25", "2.5D-1").replace("é", "e\u0301"),
    "ruled": "| name | z | dx1 |\n|---|---|---|\n| SNé | 0.5 | 0.25 |\n| 007 | 1.5 | 0.125 |\n",
    "SNANA": "NVAR: 3\nVARNAMES: CID zHD x1ERR\n# z\nSN: SNé 0.5 0.25\nSN: 007 1.5 0.125\nEND:\n",
    "ECSV": ECSV + CLEAN,
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_every_way_of_saving_reads_alike(save, text):
    table = read_table(save(text), ALIASES, ["z"])
    assert table.text("name").tolist() == ["SNé", "007"]
    assert table.numbers("z").tolist() == [0.5, 1.5]
    assert table.numbers("x1_err").tolist() == [0.25, 0.125]


@pytest.mark.parametrize(
    "above", ["# MWEBV: 0.02\n", "mwebv = 0.02 # SFD\n", "@MWEBV 0.02\n", "# mwebv: 0.02,,\n", ECSV]
)
def test_settings_above_the_header_are_kept(save, above):
    assert read_table(save(above + CLEAN), ALIASES).metadata["mwebv"] == "0.02"


@pytest.mark.parametrize("saved", ["clean", "tabs and decimal commas", "commas", "decimal commas"])
@pytest.mark.parametrize("first_line", [0, 1])
def test_names_stand_for_the_header_of_the_first_columns(save, saved, first_line):
    text = "\n".join(SAVED[saved].splitlines()[first_line:])
    table = read_table(save(text), ALIASES, names=["skip", "zHD"])
    assert list(table.cells) == ["z"] and table.numbers("z").tolist() == [0.5, 1.5]


def test_whole_numbers_stay_the_same_labels(save):
    table = read_table(save("name,z\n10028.0,1\n1.05,1\n"), ALIASES)
    assert table.text("name").tolist() == ["10028", "1.05"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# title\n\nname zHD\na 0.1\nb nan\n", r"line 5 \(b\), column zHD: 'nan'"),
        ("name,z\na,\n", r"line 2 \(a\), column z: ''"),
        ("name;z\na;1,234\n", "'1,234' is not"),
        ("name z dx1 more\na 0.1 1 1\nb 0.2 1\n", "line 3 .* 3 fields, where 4"),
        ("name z dx1 more\nb 0.2 1\na 0.1 1 1\n", "line [23] .* fields"),
        ("name z\nSN 2011fe 0.1\n", "line 2 .* 3 fields, where 2"),
        ("name dx1\na 1\n", r"no column for z \(as zHD, zcmb, z\)"),
        ("name z z\na 1 2\n", "two columns are named z"),
        ("name z\n", "no rows"),
        ("0.1 0.2\n", "no header row"),
        (CLEAN.encode("utf-16"), "UTF-8"),
    ],
)
def test_a_fault_is_refused_by_file_row_and_column(save, text, message):
    with pytest.raises(InputError, match=f"table.txt.*{message}"):
        read_table(save(text), ALIASES, ["z"]).numbers("z")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.txt: No such file"):
        read_table(tmp_path / "absent.txt", ALIASES)


@pytest.mark.parametrize("header", ["z,value,observable\n", ""])
def test_measurements_with_quoted_decimal_commas_are_read(save, header):
    rows = save(header + '"0,51","13,588",DM_over_rs\n"1,321","14,176",DH_over_rs\n', "bao.csv")
    matrix = save('"0,028","-3,2e-3"\n"-3,2e-3","0,05"\n', "cov.csv")
    found = load_measurements(measurements_file=rows, cov_file=matrix)
    assert [(row.z, row.value) for row in found.rows] == [(0.51, 13.588), (1.321, 14.176)]
    assert found.covariance.tolist() == [[0.028, -0.0032], [-0.0032, 0.05]]
