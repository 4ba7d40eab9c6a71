"""`calibrate_evolution`: how often constant α and β look as evolving as they do in a run."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import numpy as np
from scipy.special import chdtrc

from ...core.arrays import Array
from ...core.errors import InputError
from ...core.supernovae.mocks.study import Pair, p_value, sigma, significance
from ...files.output import refuse_overwrite, staged, write_text
from ..parallel import on_main_rank, run_batch
from ..runs import RunInput, read_input
from .model import RunStudy

FORMAT = 1
FEWEST_MOCKS, MOST_MOCKS = 19, 100_000  # 19 is the fewest that can give p = 0.05
PRODUCTS = ["evolution.json", "evolution.png", "evolution.pdf"]


@dataclass(frozen=True)
class Shift:
    """A slope, or how far a bin's coefficient lies from the constant fit's."""

    value: float
    error: float  # from the curvature of the run's own posterior
    mock_mean: float  # the bias of the statistic
    mock_std: float
    naive_sigma: float  # value / error
    calibrated_sigma: float  # (value - mock_mean) / mock_std
    mocks: list[float]


@dataclass(frozen=True)
class EvolutionTest:
    """The contents of evolution.json. Each `sigma` is the two-sided Gaussian equal of a p."""

    dataset: str
    likelihoods: list[str]
    statistic: str
    evolution: str
    mocks: int
    seed: int
    p_value: float  # of the shifts together, against those of the mocks
    sigma: float
    smallest_p_value: float  # 1 / (mocks + 1); at this value, p is an upper limit
    delta_chi2: float  # the fall in -2 ln (likelihoods x priors) that evolution brings
    degrees_of_freedom: int
    naive_p_value: float  # of delta_chi2, against a χ² distribution
    naive_sigma: float
    delta_chi2_p_value: float  # of delta_chi2, against those of the mocks
    constant_fit: dict[str, tuple[float, float]]  # each parameter's value and error
    evolving_fit: dict[str, tuple[float, float]]
    mock_truth: dict[str, float]
    notes: list[str]
    shifts: dict[str, Shift]
    mock_delta_chi2: list[float]

    @property
    def verdict(self) -> str:
        """The calibrated significance, as a limit if no mock reaches the data."""
        return significance(self.p_value, self.mocks)


def calibrate_evolution(
    run: RunInput,
    output: str | Path | None = None,
    *,
    mocks: int = 999,
    seed: int = 0,
    workers: int | None = None,
    force: bool = False,
) -> EvolutionTest:
    """Fit a run's data with and without evolution, and rank it among constant-coefficient mocks.

    `run` is a Cobaya yaml file or mapping. With `output`, write evolution.json and a figure there.
    """
    check_mocks(mocks)
    if seed < 0:
        raise InputError(f"seed: {seed} is negative.")
    if output is not None:
        on_main_rank(partial(refuse_overwrite, Path(output), PRODUCTS, force))
    study = RunStudy(read_input(run), "The run" if isinstance(run, Mapping) else str(run))
    if mocks < (needed := 2 * study.contrasts.shape[1]):
        raise InputError(f"mocks: so many bins need at least {needed}.")
    if _stalled([study.data]):
        raise InputError(
            f"The fit to {study.sample.label} does not converge. Use fewer bins or parameters. "
            "If a `prior` block cuts the posterior at its peak, give min and max instead."
        )
    fit_mock = partial(study.fit_mock, seed)
    pairs = run_batch(fit_mock, range(mocks), workers=workers, description="Mocks")
    if (stalled := _stalled(pairs)) > mocks / 5:
        raise InputError(
            f"The fits of {stalled} of {mocks} mocks do not converge: {len(study.sample)} "
            "supernovae cannot constrain this model. Use fewer bins or parameters."
        )
    result = _summarise(study, pairs, seed)
    if output is not None:
        on_main_rank(partial(_write, result, Path(output)))
    return result


def check_mocks(mocks: int) -> None:
    if not FEWEST_MOCKS <= mocks <= MOST_MOCKS:
        raise InputError(f"mocks: {mocks} is not between {FEWEST_MOCKS} and {MOST_MOCKS}.")


def _summarise(study: RunStudy, pairs: Sequence[Pair], seed: int) -> EvolutionTest:
    data, space = study.data, study.space
    distances = study.distances([data, *pairs])
    calibrated = p_value(distances[0], distances[1:])
    gains, freedom = np.array([pair.gain for pair in pairs]), study.contrasts.shape[1]
    naive = float(chdtrc(freedom, data.gain))
    varied = {name: i for i, name in enumerate(space.names) if space.lower[i] < space.upper[i]}

    def table(values: Array, errors: Array) -> dict[str, tuple[float, float]]:
        return {name: (float(values[i]), float(errors[i])) for name, i in varied.items()}

    errors = study.shift_errors()
    moves = np.array([pair.shifts for pair in pairs])
    shifts = {
        space.names[row]: _shift(data.shifts[row], errors[row], moves[:, row])
        for row in study.evolving_rows
    }
    return EvolutionTest(
        dataset=study.sample.label,
        likelihoods=study.likelihoods,
        statistic=study.statistic,
        evolution=study.evolution.kind,
        mocks=len(pairs),
        seed=seed,
        p_value=calibrated,
        sigma=sigma(calibrated),
        smallest_p_value=1 / (len(pairs) + 1),
        delta_chi2=float(data.gain),
        degrees_of_freedom=freedom,
        naive_p_value=naive,
        naive_sigma=sigma(naive) if naive else float(np.sqrt(data.gain)),
        delta_chi2_p_value=p_value(data.gain, gains),
        constant_fit=table(data.constant.point, data.constant.errors),
        evolving_fit=table(data.evolving.point, data.evolving.errors),
        mock_truth={name: float(study.truth[i]) for name, i in varied.items()},
        notes=_notes(data, pairs),
        shifts=shifts,
        mock_delta_chi2=gains.tolist(),
    )


def _shift(value: float, error: float, mocks: Array) -> Shift:
    mean, std = mocks.mean(), mocks.std(ddof=1)
    calibrated = (value - mean) / std if std else 0.0  # a prior can hold every mock on its edge
    return Shift(value, error, mean, std, value / error, calibrated, mocks.tolist())


def _stalled(pairs: Sequence[Pair]) -> int:
    return sum(not (pair.constant.converged and pair.evolving.converged) for pair in pairs)


def _notes(data: Pair, pairs: Sequence[Pair]) -> list[str]:
    notes = []
    if stuck := _stalled(pairs):
        notes.append(f"The fits of {stuck} mocks did not converge; their last points are used.")
    chi2 = np.array([pair.evolving.chi2 for pair in pairs])
    if abs(data.evolving.chi2 - chi2.mean()) > 4 * chi2.std():
        notes.append(
            f"The supernovae have χ² = {data.evolving.chi2:.0f}, and the mocks {chi2.mean():.0f} "
            f"± {chi2.std():.0f}. The stated errors do not describe the data, so no p-value "
            "here can be trusted until the intrinsic scatter is adjusted."
        )
    return notes


def _write(result: EvolutionTest, output: Path) -> None:
    from ..report import paper_style, save_figure
    from .display import calibration_figure

    with staged(output) as folder, paper_style():
        save_figure(calibration_figure(result), folder / "evolution")
        record = json.dumps({"format": FORMAT} | asdict(result), indent=2)
        write_text(folder / "evolution.json", record + "\n")
