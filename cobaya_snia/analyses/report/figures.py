"""A report's figures, each made of the plots in plot_pdfs and plot_redshift."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from .plot_hubble import plot_hubble_diagram
from .plot_pdfs import parameter_label, plot_contours, plot_pdf, view_range
from .plot_redshift import COEFFICIENTS, plot_band, plot_tomography, pooled_bins
from .run import Run
from .style import COLOURS, colour, panels, plain

Truth = Mapping[str, float]
MARGINAL, LIKELIHOOD, BOTH = (False,), (True,), (False, True)


def data_caption(runs: Sequence[Run]) -> str:
    return "Data: " + "; ".join(dict.fromkeys(run.setup.dataset for run in runs))


def _key(label: str, color: Any = "0.2", **line: Any) -> Line2D:
    return Line2D([], [], label=plain(label), color=color, **line)


def _legend(runs: Sequence[Run], kinds: Sequence[bool], truth: bool) -> list[Line2D]:
    keys = [_key(run.legend_label, colour(i)) for i, run in enumerate(runs)]
    if kinds == BOTH and len(runs) == 1:
        keys = [_key(f"{runs[0].legend_label}: marginalised", colour(0))]
        keys.append(_key("Mean likelihood", "black", linestyle="--", linewidth=1))
    elif kinds == BOTH:
        keys += [_key("Marginalised"), _key("Mean likelihood", linestyle="--", linewidth=1)]
    elif kinds == LIKELIHOOD:
        keys.append(_key("(mean likelihood)", linestyle=""))
    return keys + ([_key("Truth", "0.35", linestyle=":", linewidth=0.9)] if truth else [])


def _frame(ax: Axes, side: str, runs: Sequence[Run], name: str, truth: Truth, label: bool) -> None:
    """Set one axis to show a parameter of all the runs that vary it, and mark its true value."""
    runs = [run for run in runs if name in run.varying]
    ends = [end for run in runs for end in view_range(run, name)]
    if name in truth:
        margin = 0.03 * (max(ends) - min(ends))
        ends += [truth[name] - margin, truth[name] + margin]
        line = ax.axvline if side == "x" else ax.axhline
        line(truth[name], color="0.35", linestyle=":", linewidth=0.9)
    low, high = min(ends), max(ends)
    ax.set(**{f"{side}lim": (low, high)})
    axis = ax.xaxis if side == "x" else ax.yaxis
    inches = (ax.bbox.width if side == "x" else ax.bbox.height) / ax.figure.dpi
    wide = inches > 2
    clear = (0.02 if wide else 0.09) * (high - low)  # of the next panel's labels
    locator = MaxNLocator(6 if wide else 3, steps=[1, 2, 2.5, 4, 5, 10])
    ticks = locator.tick_values(low + clear, high - clear)
    digits = max(len(f"{tick:.6g}") for tick in ticks)
    if side == "x" and inches * (ticks[1] - ticks[0]) / (high - low) < 0.06 * digits + 0.07:
        ticks = ticks[int(ticks[0] < low + clear) :: 2]
    axis.set_ticks([tick for tick in ticks if low + clear <= tick <= high - clear])
    if label:
        axis.set_label_text(parameter_label(runs[0], name))
    else:
        axis.set_tick_params(label1On=False)


def _draw_pdfs(ax: Axes, runs: Sequence[Run], name: str, kinds: Sequence[bool]) -> None:
    for (index, run), likelihood in product(enumerate(runs), kinds):
        if name in run.varying:
            line = {"linestyle": "--", "linewidth": 1} if likelihood and kinds == BOTH else {}
            shade = "black" if line and len(runs) == 1 else colour(index)
            plot_pdf(ax, run, name, likelihood=likelihood, color=shade, **line)
    ax.set(ylim=(0, 1.1), yticks=[])


def _draw_contours(ax: Axes, runs: Sequence[Run], x: str, y: str, kinds: Sequence[bool]) -> None:
    for (index, run), likelihood in product(enumerate(runs), kinds):
        if run.independent(x, y):
            dashed = likelihood and kinds == BOTH
            plot_contours(
                *(ax, run, x, y),
                likelihood=likelihood,
                filled=not likelihood and len(runs) <= 2,
                color="black" if dashed and len(runs) == 1 else colour(index),
                linestyle="--" if dashed else "-",
                linewidth=0.7 if dashed else 0.9,
            )


def pdf_figure(
    runs: Sequence[Run], names: Sequence[str], truth: Truth, kinds: Sequence[bool] = BOTH
) -> Figure:
    """One panel of 1-D pdfs for each parameter."""
    columns = min(len(names), 3 if len(names) in (5, 6, 9) else 4)
    rows = -(-len(names) // columns)
    legend = _legend(runs, kinds, not truth.keys().isdisjoint(names))
    size = (2.7, 2.0) if columns == 1 else (1.6, 1.25)
    figure, axes = panels(
        rows, columns, data_caption(runs), size=size, gap=(0.15, 0.55), legend=legend
    )
    for ax, name in zip(axes.flat, names, strict=False):
        _draw_pdfs(ax, runs, name, kinds)
        _frame(ax, "x", runs, name, truth, True)
    for ax in axes[:, 0]:
        ax.set(yticks=[0, 0.5, 1], ylabel=r"$P / P_\mathrm{max}$")
    for ax in axes.flat[len(names) :]:
        ax.remove()
    return figure


def contour_figure(
    runs: Sequence[Run], x: str, y: str, truth: Truth, kinds: Sequence[bool] = BOTH
) -> Figure:
    """The 68% and 95% contours of two parameters, one column wide."""
    keys = _legend(runs, kinds, x in truth or y in truth)
    absent = {index for index, run in enumerate(runs) if not run.independent(x, y)}
    legend = [key for index, key in enumerate(keys) if index not in absent]
    caption = data_caption([run for index, run in enumerate(runs) if index not in absent])
    figure, axes = panels(1, 1, caption, size=(2.7, 2.5), legend=legend)
    _draw_contours(axes[0, 0], runs, x, y, kinds)
    _frame(axes[0, 0], "x", runs, x, truth, True)
    _frame(axes[0, 0], "y", runs, y, truth, True)
    return figure


def triangle_figure(
    runs: Sequence[Run], names: Sequence[str], truth: Truth, kinds: Sequence[bool] = BOTH
) -> Figure:
    """The contours of every pair of parameters, with 1-D pdfs on the diagonal."""
    count, side = len(names), max(1.15, min(1.8, 6.3 / len(names)))
    figure, axes = panels(
        count, count, data_caption(runs), size=(side, side), gap=(0, 0), lower=True
    )
    for (row, y), (column, x) in product(enumerate(names), repeat=2):
        if (ax := axes[row, column]) is None:
            continue
        if row == column:
            _draw_pdfs(ax, runs, x, kinds)
        else:
            _draw_contours(ax, runs, x, y, kinds)
            _frame(ax, "y", runs, y, truth, column == 0)
            ax.yaxis.set_label_coords(-0.48 / side, 0.5)
        _frame(ax, "x", runs, x, truth, row == count - 1)
        ax.xaxis.set_label_coords(0.5, -0.23 / side)
    keys = _legend(runs, kinds, not truth.keys().isdisjoint(names))
    corner = (axes[-1, -1].get_position().x1, axes[0, 0].get_position().y1)
    labels = [str(key.get_label()) for key in keys]
    figure.legend(
        keys, labels, loc="upper right", bbox_to_anchor=corner, fontsize=10, borderaxespad=0
    )
    return figure


def band_figure(runs: Sequence[Run], quantities: Sequence[str], colours: Sequence[Any]) -> Figure:
    """One panel of 1σ bands for each of alpha, beta, w or q."""
    legend = [_key(run.legend_label, shade) for run, shade in zip(runs, colours, strict=True)]
    figure, axes = panels(1, len(quantities), data_caption(runs), legend=legend)
    for ax, quantity in zip(axes.flat, quantities, strict=True):
        if quantity not in COEFFICIENTS:
            ax.axhline(-1 if quantity == "w" else 0, color="0.35", linestyle=":", linewidth=0.9)
        for run, shade in zip(runs, colours, strict=True):
            plot_band(ax, run, quantity, color=shade)
        ax.margins(y=0.12)
    return figure


def tomography_figure(run: Run, full_sample: Run | None = None) -> Figure:
    """A binned run's α and β against the band of a constant fit, or else of its pooled bins."""
    grey: dict[str, Any] = {"color": "0.4", "alpha": 0.22, "linewidth": 0}
    name = f"Full sample: {full_sample.legend_label}" if full_sample else "Bins pooled"
    legend = [
        _key(run.legend_label, COLOURS[0], marker="o", ms=4),
        Patch(label=plain(name), **grey),
    ]
    figure, axes = panels(1, 2, data_caption([run]), legend=legend)
    for ax, coefficient in zip(axes.flat, COEFFICIENTS, strict=True):
        if full_sample:
            plot_band(ax, full_sample, coefficient, color="0.4", linewidth=0.8)
        else:
            mean, error = pooled_bins(run)[coefficient]
            ax.axhspan(mean - error, mean + error, **grey)
            ax.axhline(mean, color="0.4", linewidth=0.8)
        plot_tomography(ax, [run], coefficient)
        ax.margins(y=0.12)
    return figure


def hubble_figure(run: Run) -> Figure:
    """The Hubble diagram at a run's best fit, above its residuals."""
    caption = f"Data: {run.setup.supernovae().sample.label}. Fit: {run.legend_label}"
    figure, axes = panels(2, 1, caption, size=(6.0, 2.4), gap=(0, 0.12), height_ratios=[3, 2])
    surveys = plot_hubble_diagram(axes[0, 0], axes[1, 0], run)
    axes[0, 0].tick_params(labelbottom=False)
    keys = {
        label: handle
        for ax in axes.flat
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    if len(surveys) > 4:  # the diagram runs between two empty corners
        handles = [keys.pop(label).lines[0] for label in surveys]
        look: Any = {
            "fontsize": 6.5,
            "columnspacing": 0.6,
            "handletextpad": 0,
            "labelspacing": 0.25,
        }
        look |= {"ncols": -(-len(surveys) // 9), "loc": "lower right", "markerscale": 2.2}
        axes[0, 0].add_artist(axes[0, 0].legend(handles, surveys, **look))
    axes[0, 0].legend(keys.values(), keys, loc="upper left", markerscale=1.5)
    figure.align_ylabels()
    return figure
