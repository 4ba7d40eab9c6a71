"""`report`: from the roots of chains to a folder of tables and figures."""

import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from ...core.errors import InputError
from ...files.chains import find_root
from ...files.output import refuse_overwrite, staged, write_text
from ..bars import progress, working
from ..garbage import rarely_collected
from ..parallel import on_main_rank, run_batch
from .answer import answer, caveats, heading
from .bias import Bias, expected_bias
from .comparison import alike, compare
from .contents import FIGURE_FILE, Exhibit, further_exhibits, leading_exhibits
from .load import load_run
from .page import figure_html, listing, page
from .records import RunSummary
from .rendering import render
from .residuals import residuals_of
from .run import Run
from .style import paper_style
from .summary import summarise
from .summary_tables import further_tables, leading_tables
from .table import save_tables
from .titles import titled

FORMAT = 1
PRODUCTS = ["summary.json", "index.html", "tables.md", "tables.tex", "figures/*"]
MAIN_FIGURES = ("contours", "residuals", "pdfs")  # the first that a report has leads its page
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Failure:
    """A cell of a grid that has no run, and why."""

    model: str
    data: str
    reason: str


@dataclass(frozen=True)
class Drawn:
    """A figure: the contents of its files by suffix, and its HTML."""

    name: str
    files: dict[str, bytes]
    html: str


@rarely_collected()
def report(
    roots: str | Path | Sequence[str | Path],
    output: str | Path,
    *,
    labels: Sequence[str] | None = None,
    truth: Mapping[str, float] | None = None,
    burn_in: float | None = None,
    params: Sequence[str] | None = None,
    force: bool = False,
    workers: int | None = 1,
) -> list[RunSummary]:
    """Summarise and compare Cobaya runs, write tables and figures, and return the summaries.

    `labels` name the runs. `truth` gives parameters' true values, for simulated data. `burn_in`
    is the fraction of each chain to drop (see `load_run`). `params` chooses the parameters whose
    pdfs are drawn; the tables always hold them all. Unless `workers` is 1, the figures are shared
    among so many processes (None for all cores), or among MPI ranks, which must all call this.
    """
    output, truth = Path(output), truth or {}
    refuse_overwrite(output, PRODUCTS, force)
    runs = load_runs([roots] if isinstance(roots, str | Path) else roots, labels, burn_in)
    varying = dict.fromkeys(name for run in runs for name in run.varying)
    known = {*varying, *(name for run in runs for name in run.setup.info["params"])}
    for option, names, choices in [("params", params or (), varying), ("truth", truth, known)]:
        if unknown := [name for name in names if name not in choices]:
            raise InputError(
                f"{option}: no run varies {', '.join(unknown)}. They vary {', '.join(varying)}."
            )
    summaries = [summarise(run, truth) for run in _progress(runs, "Summaries")]
    with working("Best fits"):
        summaries, biases = compare(runs, summaries), list(map(expected_bias, runs))
        exhibits = [
            *(bias for bias in biases if isinstance(bias, str)),
            *leading_exhibits(runs, truth, list(map(residuals_of, _by_data(runs)))),
            *further_exhibits(runs, truth, params),
        ]
    summaries = [
        replace(summary, bias=bias) if isinstance(bias, Bias) else summary
        for summary, bias in zip(summaries, biases, strict=True)
    ]
    if workers == 1:
        publish(output, summaries, list(map(draw, _progress(exhibits, "Figures"))))
    else:
        drawn = run_batch(draw, exhibits, workers=workers, description="Figures")
        on_main_rank(partial(publish, output, summaries, drawn))
    return summaries


def _progress(items: Sequence[Any], description: str) -> Iterator[Any]:
    with progress(description, len(items)) as bar:
        for item in items:
            yield item
            bar.update()


def _by_data(runs: Sequence[Run]) -> list[list[Run]]:
    """The runs that have data to draw, in groups that share them and their terms."""
    groups: list[list[Run]] = []
    for run in (run for run in runs if run.setup.readable):
        for group in groups:
            if run.setup.terms == group[0].setup.terms and alike(run, group[0]):
                group.append(run)
                break
        else:
            groups.append([run])
    return groups


def draw(exhibit: Exhibit | str) -> Drawn | str:
    """A figure in the shared style, or a sentence on why it is missing."""
    if isinstance(exhibit, str):
        return exhibit
    with paper_style():
        try:
            files = render(figure := exhibit.draw())
        except InputError as error:
            return f"The figure {exhibit.name} is left out: {error}."
    html = figure_html(exhibit.name, files[".png"], exhibit.caption, figure.get_figwidth())
    return Drawn(exhibit.name, files, html)


def publish(
    output: Path,
    summaries: Sequence[RunSummary],
    drawn: Sequence[Drawn | str],
    failures: Sequence[Failure] = (),
    details: bool = True,
) -> None:
    """Write a report's files, all or none, in place of any earlier one's."""
    figures = {each.name: each for each in drawn if isinstance(each, Drawn)}
    gaps = [each for each in drawn if isinstance(each, str)]
    for gap in gaps:
        log.info(gap)
    leading, further = leading_tables(summaries), further_tables(summaries, details)
    main = [figures[name].html for name in MAIN_FIGURES if name in figures][:1]
    parts = [
        listing(
            "Failed", [f"{each.model}, {each.data}: {each.reason}" for each in failures], "alert"
        ),
        listing("Take care", caveats(summaries), "alert"),
        f'<div class="lead">{"".join(main)}{answer(summaries)}</div>',
        *(table.html() for table in leading),
        '<div class="figures">',
        *(each.html for each in figures.values() if each.html not in main),
        "</div>",
        *(table.html() for table in further),
        listing("Left out", gaps),
    ]
    record = {"format": FORMAT, "runs": list(map(asdict, summaries)), "left_out": gaps}
    record["failed"] = list(map(asdict, failures))
    # JSON has no infinity, which is the R - 1 of a stuck chain.
    finite = json.loads(json.dumps(record), parse_constant=lambda _: None)
    with staged(output) as folder:
        (folder / "figures").mkdir()
        for name, figure in figures.items():
            for suffix, contents in figure.files.items():
                (folder / "figures" / f"{name}{suffix}").write_bytes(contents)
        save_tables(leading + further, folder / "tables")
        write_text(folder / "index.html", page(heading(summaries), parts))
        write_text(folder / "summary.json", json.dumps(finite, indent=2) + "\n")
    for path in output.glob("figures/*"):  # those of the report that this one replaces
        if FIGURE_FILE.fullmatch(path.name) and path.stem not in figures:
            path.unlink()


def load_runs(
    roots: Sequence[str | Path], labels: Sequence[str] | None = None, burn_in: float | None = None
) -> list[Run]:
    """Load runs under distinct labels. Runs that share a name are labelled by their paths."""
    roots = list(dict.fromkeys(map(find_root, roots)))  # a shell pattern names each run many times
    if not roots:
        raise InputError("A report needs at least one run.")
    if labels is not None and not len(labels) == len(set(labels)) == len(roots):
        raise InputError(f"labels: give one distinct label for each of the {len(roots)} runs.")
    shelf: dict[str, Any] = {}
    runs = [
        load_run(root, label=labels[index] if labels else None, burn_in=burn_in, shelf=shelf)
        for index, root in enumerate(_progress(roots, "Chains"))
    ]
    if any("blinded" in run.setup.standing for run in runs):
        from ...components.standing import refuse_unblinding  # which imports Cobaya

        refuse_unblinding({run.root: run.setup.likelihoods for run in runs})
    names = [run.label for run in runs]
    runs = [replace(run, label=run.root) if names.count(run.label) > 1 else run for run in runs]
    return runs if labels else titled(runs)
