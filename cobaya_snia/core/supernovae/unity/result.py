"""What a population fit gives: a small Gaussian for a run to sample, and diagnostics."""

from dataclasses import dataclass

from ...arrays import Array, Labels


@dataclass(frozen=True, eq=False)
class PopulationFit:
    """Arrays only, so that `PopulationFit(**np.load(file))` undoes `np.savez(file, **vars(fit))`.

    The Gaussian's variables are the first `len(mean)` of `names`: μ + M at each node (with
    z_hel = z_cmb), M if there are calibrators, α's and β's coefficients, and the terms.
    """

    names: Labels  # of every parameter
    peak: Array
    means: Array
    errors: Array
    nodes: Array  # redshifts
    mean: Array
    precision: Array
    log_peak: Array  # ln L at `mean`, a scalar, with all else integrated over its prior
    mu: Array  # each supernova's μ + M on the fitted spline
    residuals: Array  # its distance less that, freed of selection, modes and terms
    residual_errors: Array
    outlier_chance: Array

    def log_like(self, points: Array) -> Array:
        """ln L at values of the Gaussian's variables, which lie along the last axis."""
        offset = points - self.mean
        return self.log_peak - (offset @ self.precision * offset).sum(-1) / 2

    def __getitem__(self, name: str) -> tuple[float, float]:
        """A parameter's mean and error."""
        index = list(self.names).index(name)
        return float(self.means[index]), float(self.errors[index])
