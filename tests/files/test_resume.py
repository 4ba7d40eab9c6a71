"""A folder of long work is resumed only with the settings that it was begun with."""

import json
from pathlib import Path

import pytest

from cobaya_snia import InputError
from cobaya_snia.files.resume import claim

SETTINGS = {"mocks": 99, "curves": Path("here"), "phases": (-15, 45)}
WORK = ["mocks", "tables.*"]


@pytest.fixture
def record(tmp_path):
    claim(tmp_path / "settings.json", SETTINGS, WORK, force=False)
    for name in ("mocks/first", "tables.md", "notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    return tmp_path / "settings.json"


def left(record):
    return {path.name for path in record.parent.iterdir()} - {record.name}


@pytest.mark.parametrize(("force", "keep"), [(False, False), (True, True)])
def test_the_same_settings_keep_the_work(record, force, keep):
    claim(record, SETTINGS, WORK, force, keep)
    assert left(record) == {"mocks", "tables.md", "notes.txt"}


@pytest.mark.parametrize(("mocks", "keep"), [(99, False), (5, False), (5, True)])
def test_force_deletes_the_work_and_nothing_else(record, mocks, keep):
    claim(record, SETTINGS | {"mocks": mocks}, WORK, True, keep)
    assert left(record) == {"notes.txt"} and json.loads(record.read_text())["mocks"] == mocks


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text.replace("99", "5"), r"another mocks \(5\)"),
        (lambda text: text.replace("{", '{"seed": 1,'), r"another seed \(1\)"),
        (lambda text: '{"format": 1, "rminus1": null, "mocks": 99}', r"another version \(0.1.0\)"),
        (lambda text: text[:20], "cannot be read"),
        (lambda text: "[]", "cannot be read"),
    ],
)
def test_other_settings_are_refused_until_forced(record, damage, message):
    record.write_text(earlier := damage(record.read_text()))
    with pytest.raises(InputError, match=message):
        claim(record, SETTINGS, WORK, force=False)
    assert record.read_text() == earlier and "mocks" in left(record)
    claim(record, SETTINGS, WORK, force=True)
    claim(record, SETTINGS, WORK, force=False)


def test_work_without_a_record_is_not_adopted(record):
    record.unlink()
    with pytest.raises(InputError, match="mocks exists"):
        claim(record, SETTINGS, WORK, force=False)
