"""`report`: from the roots of chains to a folder of tables and figures."""

import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path

from ...core.errors import InputError
from ...files.chains import find_root
from ...files.output import refuse_overwrite, staged, write_text
from .bias import Bias, expected_bias
from .contents import FIGURE_FILE, exhibits
from .load import load_run
from .page import figure_html, page
from .run import Run
from .style import paper_style, save_figure
from .summary import RunSummary, compare, summarise
from .summary_tables import summary_tables
from .table import save_tables

FORMAT = 1
PRODUCTS = ["summary.json", "index.html", "tables.md", "tables.tex", "figures/*"]
log = logging.getLogger(__name__)


def report(
    roots: str | Path | Sequence[str | Path],
    output: str | Path,
    *,
    labels: Sequence[str] | None = None,
    truth: Mapping[str, float] | None = None,
    burn_in: float | None = None,
    params: Sequence[str] | None = None,
    force: bool = False,
) -> list[RunSummary]:
    """Summarise and compare Cobaya runs, write tables and figures, and return the summaries.

    `labels` name the runs. `truth` gives parameters' true values, for simulated data. `burn_in`
    is the fraction of each chain to drop (see `load_run`). `params` chooses the parameters whose
    pdfs are drawn; the tables always hold them all.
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
    summaries = compare(runs, [summarise(run, truth) for run in runs])
    biases = [expected_bias(run) for run in runs]
    summaries = [
        replace(summary, bias=bias) if isinstance(bias, Bias) else summary
        for summary, bias in zip(summaries, biases, strict=True)
    ]
    tables = summary_tables(summaries)

    with staged(output) as folder, paper_style():
        figures, gaps = {}, []
        unknown_biases = (bias for bias in biases if isinstance(bias, str))
        for exhibit in chain(unknown_biases, exhibits(runs, truth, params)):
            if isinstance(exhibit, str):
                gaps.append(exhibit)
                log.info(exhibit)
            else:
                png = save_figure(exhibit.figure, folder / "figures" / exhibit.name)
                figures[png.stem] = figure_html(png, exhibit.caption, exhibit.figure.get_figwidth())
        save_tables(tables, folder / "tables")
        title = f"Report: {runs[0].label}" if len(runs) == 1 else f"Comparison of {len(runs)} runs"
        write_text(folder / "index.html", page(title, tables, list(figures.values()), gaps))
        record = {"format": FORMAT, "runs": list(map(asdict, summaries)), "left_out": gaps}
        # JSON has no infinity, which is the R - 1 of a stuck chain.
        finite = json.loads(json.dumps(record), parse_constant=lambda _: None)
        write_text(folder / "summary.json", json.dumps(finite, indent=2) + "\n")
    for path in output.glob("figures/*"):  # those of the report that this one replaces
        if FIGURE_FILE.fullmatch(path.name) and path.stem not in figures:
            path.unlink()
    return summaries


def load_runs(
    roots: Sequence[str | Path], labels: Sequence[str] | None = None, burn_in: float | None = None
) -> list[Run]:
    """Load runs under distinct labels. Runs that share a name are labelled by their paths."""
    roots = list(dict.fromkeys(map(find_root, roots)))  # a shell pattern names each run many times
    if not roots:
        raise InputError("A report needs at least one run.")
    if labels is not None and not len(labels) == len(set(labels)) == len(roots):
        raise InputError(f"labels: give one distinct label for each of the {len(roots)} runs.")
    runs = [
        load_run(root, label=labels[index] if labels else None, burn_in=burn_in)
        for index, root in enumerate(roots)
    ]
    names = [run.label for run in runs]
    return [replace(run, label=run.root) if names.count(run.label) > 1 else run for run in runs]
