"""Every form of `covariance` gives the total that a plain dense formula gives."""

import numpy as np
import pytest
from scipy.linalg import block_diag

from cobaya_snia import InputError
from cobaya_snia.files.samples import read_sample, write_table


def dense(sample):
    total = block_diag(*sample.errors)
    for (i, j), block in sample.systematics.blocks.items():
        total[i::3, j::3] += block
        if i != j:
            total[j::3, i::3] += block.T
    return total


@pytest.fixture
def table(tmp_path, sample):
    write_table(tmp_path / "table.txt", sample, total_errors=True)
    return tmp_path / "table.txt"


@pytest.fixture
def shared():
    root = np.random.default_rng(2).normal(0, 0.02, (18, 4))
    return root @ root.T


def test_jlas_folder_of_fits_matrices(tmp_path, table, sample, shared):
    fits = pytest.importorskip("astropy.io.fits")
    own = block_diag(*sample.errors) / 2
    fits.writeto(tmp_path / "C_stat.fits", own)
    fits.writeto(tmp_path / "C_cal.fits", shared)
    with pytest.raises(InputError, match=r"sigma_mu\.txt"):
        read_sample(table, covariance=tmp_path)
    z = sample.z_cmb
    sigmas = np.column_stack([np.full(6, 0.12), 0.055 * z, z])
    np.savetxt(tmp_path / "sigma_mu.txt", sigmas, header="sigma_coh:\nsigma_lens:\nz:\nend")
    scatter = 0.12**2 + (0.055 * z) ** 2 + (5 * 150 / 3e5 / (np.log(10) * z)) ** 2
    read = read_sample(table, covariance=tmp_path)
    assert not read.systematics.symmetrised
    expected = own + shared + np.diag(np.kron(scatter, [1, 0, 0]))
    np.testing.assert_allclose(dense(read), expected, atol=1e-15)

    np.savetxt(tmp_path / "sigma_mu.txt", sigmas[::-1])
    with pytest.raises(InputError, match="not in the table's order"):
        read_sample(table, covariance=tmp_path)


def test_one_full_matrix_holds_the_tables_errors_but_no_more(tmp_path, table, sample, shared):
    total, path = block_diag(*sample.errors) + shared, tmp_path / "full.txt"
    np.savetxt(path, total)
    np.testing.assert_allclose(dense(read_sample(table, covariance=path)), total, atol=1e-15)

    write_table(tmp_path / "raw.txt", sample, total_errors=False)
    added = dense(read_sample(tmp_path / "raw.txt", covariance=path)) - total
    assert (added.diagonal()[::3] > 0.01).all()

    np.savetxt(path, shared)
    with pytest.raises(InputError, match=r"full\.txt gives m_B less variance"):
        read_sample(table, covariance=path)


def test_a_magnitude_matrix_adds_to_the_errors_that_the_table_has(tmp_path, save, shared):
    matrix, path = shared[:2, :2], tmp_path / "c.npy"
    np.save(path, matrix)
    for text, own in [("z mu dmu\n.1 38 .2\n.5 42 .2", 0.04), ("z mu\n.1 38\n.5 42", 0)]:
        total = dense(read_sample(save(text), covariance=path))[::3, ::3]
        np.testing.assert_allclose(total, matrix + own * np.eye(2))


def test_modes_are_joined_by_name(tmp_path, table, sample):
    shifts, path = np.arange(14.0).reshape(7, 2), tmp_path / "modes.npz"
    np.savez(path, names=["spare", *sample.names[::-1]], c=shifts)
    read = read_sample(table, covariance=path).systematics.shifts
    assert list(read) == [2] and np.array_equal(read[2], shifts[:0:-1])


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"mb": np.ones((5, 2))}, "share one shape"),
        ({"mb": np.ones((6, 2)), "c": np.ones((6, 3))}, "share one shape"),
        ({"mb": np.ones((6, 2)), "colour": np.ones((6, 2))}, "colour is not"),
        ({"mb": np.ones((6, 1001))}, "limit of 1000"),
        ({"mb": np.full((6, 2), np.nan)}, "mb of sn1 is not finite"),
        ({"mb": np.ones((1, 2)), "names": ["007"]}, "no row for sn1"),
        ({"mb": np.ones((2, 2)), "names": ["007", "007"]}, "names repeat"),
        ({"mb": np.ones((6, 2)), "format_version": 2}, "format version 2"),
    ],
)
def test_bad_modes_are_refused(tmp_path, table, arrays, message):
    np.savez(tmp_path / "modes.npz", **arrays)
    with pytest.raises(InputError, match=f"modes.npz.*{message}"):
        read_sample(table, covariance=tmp_path / "modes.npz")
