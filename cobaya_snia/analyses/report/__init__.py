"""Tables and figures from Cobaya chains: `report`, and the pieces that it is made of."""

from .cells import interval, likelihood_cell, marginal_cell, number
from .figures import (
    band_figure,
    contour_figure,
    hubble_figure,
    pdf_figure,
    tomography_figure,
    triangle_figure,
)
from .load import load_run
from .plot_hubble import plot_hubble_diagram
from .plot_pdfs import parameter_label, plot_contours, plot_pdf, view_range
from .plot_population import population_figure
from .plot_redshift import band, plot_band, plot_tomography
from .run import Run
from .style import colour, panels, paper_style, save_figure
from .summary import ParameterSummary, RunSummary, compare, summarise
from .summary_tables import comparison_table, summary_tables, terminal_summary
from .table import Cell, Table, save_tables
from .write import load_runs, report

__all__ = [
    "Cell", "ParameterSummary", "Run", "RunSummary", "Table", "band", "band_figure", "colour",
    "compare", "comparison_table", "contour_figure", "hubble_figure", "interval", "likelihood_cell",
    "load_run", "load_runs", "marginal_cell", "number", "panels", "paper_style", "parameter_label",
    "pdf_figure", "plot_band", "plot_contours", "plot_hubble_diagram", "plot_pdf",
    "plot_tomography", "population_figure", "report", "save_figure", "save_tables", "summarise",
    "summary_tables", "terminal_summary", "tomography_figure", "triangle_figure", "view_range",
]  # fmt: skip
