"""A report's tables, built from the summaries of its runs."""

from collections.abc import Sequence

from .bias import Bias
from .cells import interval, likelihood_cell, marginal_cell, number
from .population_tables import population_tables
from .summary import RunSummary
from .table import Cell, Table

BEST_SAMPLE = "From the best sample; cobaya-run --minimize gives the true minimum."
NO_COUNT = "BIC needs the number of data points, which is not known for these data."


def _data(summary: RunSummary) -> str:
    return summary.dataset + (f", {summary.statistic} statistic" if summary.statistic else "")


def _data_of_all(summaries: Sequence[RunSummary]) -> str:
    groups: dict[str, list[str]] = {}
    for summary in summaries:
        groups.setdefault(_data(summary), []).append(summary.label)
    if len(groups) == 1:
        return f"Data: {_data(summaries[0])}."
    return (
        "Data: " + "; ".join(f"{data} for {', '.join(runs)}" for data, runs in groups.items()) + "."
    )


def parameter_table(summary: RunSummary) -> Table:
    """Everything about each parameter of one run."""
    rows = [
        [
            Cell(name, found.latex),
            marginal_cell(found, summary.notes),
            likelihood_cell(found, summary.notes),
            number(found.like_peak_error, found.std and found.std / 10),
            number(found.best_fit, found.std) if found.std else "",
            number(found.truth, found.std),
        ]
        for name, found in summary.params.items()
    ]
    header = ["Parameter", "Mean, 68%", "Mean-likelihood peak", "MC error", "Best fit", "Truth"]
    burn_in = f", after dropping the first {summary.burn_in:.0%}" if summary.burn_in else ""
    caption = f"Data: {_data(summary)}. {summary.rows:,} rows{burn_in}."
    return Table(f"Constraints: {summary.label}", header, rows, caption).without_empty_columns()


def comparison_table(summaries: Sequence[RunSummary], likelihood: bool = False) -> Table:
    """The runs side by side: means, or mean-likelihood peaks. The longer list runs downwards."""
    cell = likelihood_cell if likelihood else marginal_cell
    found = [item for summary in summaries for item in summary.params.items() if cell(item[1])]
    latex = {
        name: p.latex for name, p in sorted(found, key=lambda item: not item[1].sampled) if p.std
    }
    rows = [
        [
            Cell(name, label),
            *(cell(s.params[name], s.notes) if name in s.params else "" for s in summaries),
        ]
        for name, label in latex.items()
    ]
    title = "Mean-likelihood peaks and limits" if likelihood else "Means and 68% intervals"
    table = Table(title, ["", *(s.label for s in summaries)], rows, _data_of_all(summaries))
    return table.transposed() if len(summaries) > len(rows) else table


def _evidence_cell(summary: RunSummary) -> Cell | str:
    value, error = summary.log_evidence, summary.log_evidence_error
    if value is None or error is None:
        return ""
    return interval(value, value - error, value + error, error or 1e-3, summary.notes)


def fit_table(summaries: Sequence[RunSummary]) -> Table:
    """Convergence, the best χ², the evidence, and how runs on the same data compare."""
    minimised = {summary.label: summary.minimised for summary in summaries}
    rows = []
    for summary in summaries:
        rough = [] if summary.minimised else [BEST_SAMPLE]
        row: list[Cell | str] = [
            summary.label,
            "" if summary.rminus1 is None else Cell(f"{summary.rminus1:.2g}", None, summary.notes),
            Cell(f"{size:,.0f}", None, summary.notes) if (size := summary.effective_size) else "",
            str(summary.free_parameters),
            number(summary.chi2, 0.1, [*summary.notes, *rough]),
            _evidence_cell(summary),
        ]
        if (found := summary.comparison) and found.reference != summary.label:
            rough = rough if minimised[found.reference] else [BEST_SAMPLE]
            deltas = (found.delta_chi2, found.delta_aic, found.delta_bic)
            row.append(found.reference)
            row += [number(delta, 0.1, rough) or Cell("none", None, [NO_COUNT]) for delta in deltas]
        rows.append(row + [""] * (10 - len(row)))
    header: list[Cell | str] = [
        *("Run", Cell("R-1", "R-1"), "Effective samples", "Parameters"),
        *(Cell("Best -2 ln L", r"\min(-2 \ln L)"), Cell("ln Z", r"\ln Z")),
        *("Against", Cell("Δχ²", r"\Delta\chi^2"), "ΔAIC", "ΔBIC"),
    ]
    return Table("Fit", header, rows, _data_of_all(summaries)).without_empty_columns()


def merit_table(summaries: Sequence[RunSummary]) -> Table:
    """The DETF figure of merit and the pivot of the runs that have them."""
    rows = []
    for summary in summaries:
        if summary.fom and (pivot := summary.pivot):
            notes = [*summary.notes, *summary.fom_notes]
            w_p = interval(pivot.w, pivot.w - pivot.std, pivot.w + pivot.std, pivot.std, notes)
            merit = number(summary.fom, summary.fom / 10, notes)
            rows.append([summary.label, merit, w_p, number(pivot.z, 0.1, notes)])
    header: list[Cell | str] = ["Run", "DETF FoM", Cell("Pivot w", "w_p"), Cell("Pivot z", "z_p")]
    caption = _data_of_all([summary for summary in summaries if summary.fom])
    return Table("Dark energy", header, rows, caption).without_empty_columns()


def bias_table(summary: RunSummary, bias: Bias) -> Table:
    """The evolution that a run found, beside what its statistic finds where there is none."""

    def cell(centre: float, width: float, notes: Sequence[str] = ()) -> Cell:
        return interval(centre, centre - width, centre + width, width or 1, notes)

    rows: list[list[Cell | str]] = [
        [
            Cell(name, summary.params[name].latex),
            cell(shift.fitted, shift.error, summary.notes),
            cell(shift.expected, shift.scatter),
        ]
        for name, shift in bias.shifts.items()
    ]
    what = "Shift from the constant fit" if "_bin" in next(iter(bias.shifts)) else "Fitted slope"
    caption = (
        f"Data: {_data(summary)}, which makes constant α and β seem to evolve. Expected: the "
        f"mean and scatter of {bias.method}. cobaya-snia test-evolution gives a p-value."
    )
    header = ["Parameter", what, "Expected from bias alone"]
    return Table(f"Evolution and bias: {summary.label}", header, rows, caption)


def summary_tables(summaries: Sequence[RunSummary], details: bool = True) -> list[Table]:
    """All of a report's tables; without `details`, a comparison omits those of single runs."""
    singles = [parameter_table(summary) for summary in summaries] + population_tables(summaries)
    shared = [bias_table(summary, summary.bias) for summary in summaries if summary.bias]
    shared.append(fit_table(summaries))
    if any(summary.fom for summary in summaries):
        shared.append(merit_table(summaries))
    if len(summaries) == 1:
        return singles + shared
    side_by_side = [comparison_table(summaries), comparison_table(summaries, likelihood=True)]
    return side_by_side + shared + (singles if details else [])


def terminal_summary(summaries: Sequence[RunSummary]) -> str:
    """What `cobaya-snia report` prints."""
    return "\n".join(table.terminal() for table in summary_tables(summaries, details=False))
