"""The residual as A·u, with A fixed and u short.

Distance moduli are smooth in ln(1 + z), so a short Chebyshev series carries them. Then
χ² = uᵀ G u needs only the small Gram matrix G = Aᵀ C⁻¹ A.
"""

from functools import cached_property

import numpy as np
from numpy.polynomial import chebyshev

from ...arrays import Array, Mask
from ..likelihood import Kernel
from ..sample import Sample

NODES = 20
TAIL = 4  # the last terms of the series, which show whether it has converged


class Series:
    """A Chebyshev series in ln(1 + z) for 5 log10(D_A / z), from D_A at its nodes."""

    def __init__(self, z: Array) -> None:
        low, high = np.log1p([z.min(), max(z.max(), 1.01 * z.min())])
        points = chebyshev.chebpts2(NODES)
        self.nodes = np.expm1(low + (points + 1) * (high - low) / 2)
        self.basis = chebyshev.chebvander(2 * (np.log1p(z) - low) / (high - low) - 1, NODES - 1)
        self.from_logs = 5 / np.log(10) * np.linalg.inv(chebyshev.chebvander(points, NODES - 1))

    def columns(self, sample: Sample) -> Array:
        """How each term moves the distance moduli. Those of calibrators do not move."""
        known = sample.calibrator_mu
        return self.basis if known is None else self.basis * np.isnan(known)[:, None]


class LinearModel:
    """The residual as `columns @ u`, around an anchor cosmology and central coefficients.

    u holds 1, the offsets, the changes of the coefficients, and those of the series.
    """

    def __init__(self, kernel: Kernel, series: Series, anchor: Array, centre: Array) -> None:
        self.kernel, self.centre = kernel, centre
        self.offsets = slice(1, 1 + len(kernel.offset_names))
        self.coefficients = slice(self.offsets.stop, self.offsets.stop + len(centre))
        self.series = slice(self.coefficients.stop, self.coefficients.stop + NODES)

        terms = series.from_logs @ np.log(anchor / series.nodes)
        terms[-TAIL:] = 0
        moduli = kernel.moduli(kernel.redshifts) + series.basis @ terms
        columns = np.column_stack(
            [
                kernel.residuals(kernel.weights(centre), moduli),
                kernel.offset_columns,
                kernel.coefficient_columns(),
                -series.columns(kernel.sample),
            ]
        )
        # Move into the offsets what they can absorb, so that u stays small near the fit.
        gram, _ = kernel.gram(centre, columns)
        absorbed = np.linalg.solve(gram[self.offsets, self.offsets], gram[self.offsets])
        absorbed[:, self.offsets] = 0
        self.columns = columns - kernel.offset_columns @ absorbed
        self.gram, _ = kernel.gram(centre, self.columns)

        # u = to_u @ (ln D_A at the nodes, 1, coefficients, offsets)
        self.to_u = np.zeros((self.series.stop, NODES + self.series.start))
        self.to_u[self.series, :NODES] = series.from_logs
        self.to_u[self.series, NODES] = -series.from_logs @ np.log(series.nodes) - terms
        self.to_u[0, NODES] = 1
        self.to_u[self.coefficients, NODES : NODES + 1 + len(centre)] = np.column_stack(
            [-centre, np.eye(len(centre))]
        )
        self.to_u[self.offsets] = absorbed @ self.to_u
        self.to_u[self.offsets, NODES + 1 + len(centre) :] = -np.eye(len(absorbed))

    def rows(self, coefficients: Array) -> Array:
        """The u of the anchor cosmology at these coefficients, and then each other unit vector."""
        rows = np.eye(self.series.stop)
        rows[0, self.coefficients] = coefficients - self.centre
        rows[self.coefficients] = 0
        return rows

    @cached_property
    def typical(self) -> Array:
        """How far each part of u strays in a chain."""
        sizes = np.zeros(self.series.stop)
        sizes[0] = 1
        sigma = 1 / np.sqrt(self.gram.diagonal() + 1)
        sizes[self.offsets] = 3 * sigma[self.offsets]
        sizes[self.series][1:] = 6 * sigma[self.series][1] * 0.3 ** np.arange(NODES - 1)
        return sizes

    def typical_residuals(self, coefficients: Array) -> Array:
        """The residual at these coefficients, and the main changes that a chain makes to it."""
        main = np.r_[: self.offsets.stop, self.series.start + 1 : self.series.start + 6]
        return self.columns @ self.rows(coefficients)[main].T * self.typical[main]

    def posterior_axes(self, varying: Mask) -> Array:
        """A square root of the covariance of the coefficients that vary, for a free cosmology."""
        free = np.flatnonzero(varying) + self.coefficients.start
        kept = np.r_[free, self.offsets, self.series.start + 1, self.series.start + 2]
        covariance = np.linalg.inv(self.gram[np.ix_(kept, kept)] + 0.1 * np.eye(len(kept)))
        root = np.linalg.cholesky(covariance[: len(free), : len(free)])
        return np.eye(len(varying))[:, varying] @ root
