"""Which figures a set of runs calls for, and why any is left out."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from ...core.errors import InputError
from . import figures
from .figures import BOTH, LIKELIHOOD, MARGINAL, Truth
from .plot_population import population_figure
from .plot_redshift import band, highest_redshift
from .population import population_of
from .run import Run
from .style import colour
from .summary import dark_energy_pair

COSMOLOGY = ["omegam", "w", "w0", "wa", "omk", "H0", "hrd"]
TRIANGLE_SIZE = 7
GREEK = {"alpha": "α", "beta": "β"}
FIGURE_FILE = re.compile(
    r"(triangle|contours|pdfs|coefficients|expansion|tomography|population|hubble_diagram)"
    r"(_likelihood|_\d+)?\.(png|pdf)"
)
KINDS = {
    MARGINAL: "Marginalised",
    LIKELIHOOD: "Mean-likelihood",
    BOTH: "Marginalised and mean-likelihood",
}


@dataclass(frozen=True)
class Exhibit:
    """A figure, the name of its files, and a sentence about it."""

    name: str
    figure: Figure
    caption: str


def default_parameters(runs: Sequence[Run]) -> list[str]:
    """The cosmological parameters that vary, and then the other sampled ones."""
    leading = [name for name in COSMOLOGY if any(name in run.varying for run in runs)]
    sampled = [name for run in runs for name in run.varying if run.parameters[name].sampled]
    return list(dict.fromkeys(leading + sampled))


def exhibits(
    runs: Sequence[Run], truth: Truth, params: Sequence[str] | None = None
) -> Iterator[Exhibit | str]:
    """Each figure in turn, or a sentence on what is missing."""
    yield from _pdfs(runs, truth, params)
    yield from _bands(runs)
    binned = [run for run in runs if _evolution(run) == "binned"]
    for number, run in enumerate(binned, 1):
        constant = (other for other in runs if _evolution(other) == "constant")
        alike = (other for other in constant if other.setup.dark_energy == run.setup.dark_energy)
        full = next((other for other in alike if other.setup.same_data(run.setup)), None)
        band_of = f"the constant fit {full.label}" if full else "their covariance-weighted mean"
        try:
            figure = figures.tomography_figure(run, full)
            caption = f"α and β of {run.label} in redshift bins, against the 1σ band of {band_of}."
            yield Exhibit(_numbered("tomography", number), figure, caption)
        except InputError as error:
            yield f"The tomography of {run.label} is left out: {error}."
    yield from _populations(runs)
    yield from _hubble_diagrams(runs)


def _numbered(name: str, number: int) -> str:
    return name if number == 1 else f"{name}_{number}"


def _evolution(run: Run) -> str | None:
    return run.setup.evolution.kind if run.setup.evolution else None


def _pdfs(
    runs: Sequence[Run], truth: Truth, params: Sequence[str] | None
) -> Iterator[Exhibit | str]:
    names = list(params or default_parameters(runs))
    shared = [n for n in names if n in COSMOLOGY or sum(n in run.varying for run in runs) > 1]
    shown = names if params else (shared if len(runs) > 1 and shared[1:] else names)[:TRIANGLE_SIZE]
    pairs = [*filter(None, map(dark_energy_pair, runs)), ("omegam", "w")]
    pair = next((pair for pair in pairs if any(run.independent(*pair) for run in runs)), None)
    # Several runs' contours of both kinds would be too many for one figure.
    versions = {"": BOTH} if len(runs) == 1 else {"": MARGINAL, "_likelihood": LIKELIHOOD}
    for ending, kinds in versions.items():
        caption = f"{KINDS[kinds]} contours at 68% and 95%"
        if len(shown) > 1:
            figure = figures.triangle_figure(runs, shown, truth, kinds)
            yield Exhibit(f"triangle{ending}", figure, f"{caption}, and 1-D pdfs.")
        if pair:
            figure = figures.contour_figure(runs, *pair, truth, kinds)
            yield Exhibit(f"contours{ending}", figure, f"{caption}.")
    if omitted := [name for name in names if name not in shown]:
        yield f"The triangle leaves out {', '.join(omitted)}; --params chooses what it shows."
    caption = "Marginalised pdfs and mean likelihoods, each scaled to a peak of 1."
    yield Exhibit("pdfs", figures.pdf_figure(runs, names, truth), caption)


def _bands(runs: Sequence[Run]) -> Iterator[Exhibit | str]:
    expansion = ["q"] if all(run.setup.dark_energy == "lcdm" for run in runs) else ["w", "q"]
    evolving = any(_evolution(run) in ("linear", "binned") for run in runs)
    for name, quantities, wanted in [
        ("coefficients", ["alpha", "beta"], [run for run in runs if evolving and _evolution(run)]),
        ("expansion", expansion, runs),
    ]:
        drawn, subject = [], " and ".join(f"{GREEK.get(each, each)}(z)" for each in quantities)
        for run in wanted:
            try:
                for quantity in quantities:
                    band(run, quantity, np.array([highest_redshift(run)]))
                drawn.append(run)
            except InputError as error:
                yield f"The figure of {subject} leaves out {run.label}: {error}."
        if drawn:
            figure = figures.band_figure(drawn, quantities, [colour(runs.index(r)) for r in drawn])
            yield Exhibit(name, figure, f"The median and 1σ band of {subject}.")


def _populations(runs: Sequence[Run]) -> Iterator[Exhibit | str]:
    """One for each fit of a population, which runs with different cosmologies share."""
    drawn = set()
    for run in runs:
        try:
            if not (like := population_of(run)) or like.population.means.tobytes() in drawn:
                continue
        except InputError as error:
            yield f"The population and surveys of {run.label} are left out: {error}."
            continue
        drawn.add(like.population.means.tobytes())
        caption = (
            f"Each survey of {run.label} in redshift bins, against the mean that the model "
            "predicts after selection. The residual is m_B + α x1 - β c less the fitted distance "
            "and M, so its prediction is the bias, from selection and hosts, that is corrected."
        )
        yield Exhibit(_numbered("population", len(drawn)), population_figure(run), caption)


def _hubble_diagrams(runs: Sequence[Run]) -> Iterator[Exhibit | str]:
    """One for each supernova sample, at the best fit of its first run."""
    drawn = set()
    for run in runs:
        if not run.setup.supernova_name and "SN" not in run.setup.types:
            continue
        try:
            like = run.setup.supernovae()
            key = like.sample.label, like.sample.values.tobytes(), bool(like.population)
            if key in drawn:
                continue
            figure = figures.hubble_figure(run)
        except InputError as error:
            yield f"The Hubble diagram of {run.label} is left out: {error}."
            continue
        drawn.add(key)
        caption = (
            f"The Hubble diagram and its residuals, at the best fit of {run.label}. "
            "The absolute magnitude is marginalised out of the residuals and their errors."
        )
        if like.population:
            caption += (
                " Distances are corrected for selection. An outlier may be one in x1 or c, or by "
                "its classifier. summary.json names them all."
            )
        yield Exhibit(_numbered("hubble_diagram", len(drawn)), figure, caption)
