"""The figure style that every analysis shares, sized for a journal's columns."""

import logging
from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from textwrap import fill
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.mathtext import MathTextParser

from ...files.output import atomic

# Okabe & Ito's colours, which colour-blind readers can tell apart
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#8C6D31"]
CAPTION_SIZE = 7.5


def paper_style() -> AbstractContextManager[None]:
    """Draw and save inside this block. The user's own settings return afterwards."""
    return matplotlib.style.context(Path(__file__).with_name("paper.mplstyle"), after_reset=True)


def colour(index: int) -> Any:
    spare = matplotlib.colormaps["tab20b"]
    return COLOURS[index] if index < len(COLOURS) else spare((index * 7) % 20)


def plain(text: str) -> str:
    """Text that matplotlib draws as it stands."""
    return text.replace("$", r"\$")


@cache
def math_label(latex: str | None, name: str) -> str:
    """A parameter's label, or its name if it has no LaTeX that matplotlib can draw."""
    if latex:
        try:
            MathTextParser("path").parse(f"${latex}$", prop=FontProperties())
            return f"${latex}$"
        except ValueError:
            pass
    return plain(name)


def panels(
    rows: int,
    columns: int,
    caption: str,
    *,
    size: tuple[float, float] = (2.85, 2.1),
    gap: tuple[float, float] = (0.7, 0.55),
    legend: Sequence[Any] = (),
    lower: bool = False,
    top: float = 0.0,
    height_ratios: Sequence[float] | None = None,
) -> tuple[Figure, Any]:
    """A figure and its 2-D array of Axes, each `size` inches, under a caption naming the data.

    With `lower`, only the lower triangle has Axes. `top` leaves inches for titles. Margins are
    fixed, because matplotlib's layout engines would double the time of a report.
    """
    left, right, bottom = 0.68, 0.14, 0.55
    width = left + right + columns * size[0] + (columns - 1) * gap[0]
    caption = fill(caption, int((width - 0.2) * 155 / CAPTION_SIZE))
    longest = max((len(handle.get_label()) for handle in legend), default=0)
    legend_columns = max(1, min(len(legend), int((width - 0.3) / (0.5 + 0.058 * longest))))
    legend_height = 0.175 * -(-len(legend) // legend_columns)
    clear, top = top, top + 0.13 + 0.125 * len(caption.splitlines()) + legend_height
    height = top + bottom + rows * size[1] + (rows - 1) * gap[1]
    figure = Figure(figsize=(width, height))
    margins = {
        "left": left / width,
        "right": 1 - right / width,
        "bottom": bottom / height,
        "top": 1 - top / height,
        "wspace": gap[0] / size[0],
        "hspace": gap[1] / size[1],
    }
    grid = figure.add_gridspec(rows, columns, height_ratios=height_ratios, **margins)
    axes = np.full((rows, columns), None)
    for row, column in np.ndindex(rows, columns):
        if column <= row or not lower:
            axes[row, column] = figure.add_subplot(grid[row, column])
    corner = (margins["right"], 1 - 0.06 / height)
    figure.text(*corner, plain(caption), ha="right", va="top", size=CAPTION_SIZE, color="0.3")
    if legend:
        figure.legend(
            legend,
            [handle.get_label() for handle in legend],
            loc="lower right",
            bbox_to_anchor=(margins["right"], margins["top"] + (0.03 + clear) / height),
            ncols=legend_columns,
            borderaxespad=0,
            borderpad=0.1,
        )
    return figure, axes


def save_figure(figure: Figure, stem: Path) -> Path:
    """Write STEM.png and STEM.pdf, and return the first."""
    logging.getLogger("fontTools").setLevel(logging.ERROR)  # it logs every glyph of a PDF
    with atomic(Path(f"{stem}.pdf")) as scratch:
        figure.savefig(scratch, metadata={"CreationDate": None})
    with atomic(png := Path(f"{stem}.png")) as scratch:
        figure.savefig(scratch, pil_kwargs={"compress_level": 3})
    return png
