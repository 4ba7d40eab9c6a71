"""However a file is mangled, a reader returns finite numbers or raises InputError."""

import io
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cobaya_snia import InputError
from cobaya_snia.files.matrices import read_matrix
from cobaya_snia.files.samples import read_sample
from cobaya_snia.files.supernovae.datasets import read_dataset

TABLES = [
    b"#name zcmb mb dmb x1 dx1 c dc 3rdvar cov_m_s set\na .5 23 .1 1 .3 .1 .03 10 0 1\n"
    b"b .6 24 .1 1 .3 .1 .03 9 0 2\n",
    b"VARNAMES: CID zHD x0 x0ERR x1 x1ERR c cERR COV_x1_x0\nSN: a .5 1e-5 1e-7 1 .3 .1 .03 1e-9\n",
    b'# errors: raw\nname,z,mu,error\n"a",0.5,42,0.1\n"a",0.5,42.1,0.2\n',
]
DATASET = b"data_file = t.txt\npecz = 1e-3\nintrinsicdisp1 = 0.1\ntwoscriptmfit = T\n"
DATASET += b"has_mag_covmat = T\nmag_covmat_file = c.txt\n"
MATRIX = b"2\n0.04 0.01\n0.01 0.09\n"
TOKENS = [*' \t\n\r,;|"#:=-.0\0[]/é−', "nan", "inf", "1e308", "1e-320", "-9", " z ", "x" * 300]
FUZZ = settings(max_examples=150)


@st.composite
def mangled(draw, originals):
    content = draw(st.sampled_from(originals))
    for _ in range(draw(st.integers(1, 4))):
        start, length = draw(st.integers(0, len(content))), draw(st.integers(0, 6))
        piece = draw(st.sampled_from(TOKENS).map(str.encode) | st.binary(max_size=3))
        content = content[:start] + piece + content[start + length :]
    return content


def modes():
    np.savez(buffer := io.BytesIO(), mb=np.ones((2, 1)), names=["b", "a"])
    return buffer.getvalue()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")
    (folder / "t.txt").write_bytes(TABLES[0])
    (folder / "c.txt").write_bytes(MATRIX)
    return folder


def check(read, path, content):
    path.write_bytes(content)
    with suppress(InputError):
        sample = read(path)
        assert np.isfinite(sample.values).all() and np.isfinite(sample.errors).all()
        assert (sample.z_cmb > 0).all()


@FUZZ
@given(content=mangled(TABLES))
def test_tables(folder, content):
    check(read_sample, folder / "mangled.txt", content)


@FUZZ
@given(content=mangled([DATASET]))
def test_datasets(folder, content):
    check(read_dataset, folder / "mangled.dataset", content)


@FUZZ
@given(content=mangled([modes()]))
def test_modes(folder, content):
    check(lambda path: read_sample(folder / "t.txt", covariance=path), folder / "m.npz", content)


@FUZZ
@given(content=mangled([MATRIX]))
def test_matrices(folder, content):
    (folder / "mangled.txt").write_bytes(content)
    with suppress(InputError):
        matrix = read_matrix(folder / "mangled.txt", 2)
        assert np.isfinite(matrix).all() and np.array_equal(matrix, matrix.T)
