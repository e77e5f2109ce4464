"""The frame that every report shares: sections of text, tables and figures in one page that needs no other file."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version

import jinja2
from matplotlib.figure import Figure

BLUE, ORANGE, GREEN, RED, GREY = "#1f6fb2", "#d9822b", "#2b8a6b", "#c0392b", "#8793a0"


@dataclass(frozen=True)
class Section:
    title: str
    paragraphs: Sequence[str] = ()
    figure: Figure | None = None
    table: Sequence[Sequence[object]] = ()  # its first row is the header


def new_figure(height_in: float = 3.0) -> Figure:
    """A figure as wide as the page."""
    return Figure(figsize=(10, height_in), layout="constrained")


def data_url(figure: Figure) -> str:
    for axes in figure.axes:
        axes.spines[[side for side in ("top", "right") if side in axes.spines]].set_visible(False)
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=140)
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()


def cell(value: object) -> str:
    if value is None or value != value:
        return "–"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return str(value)


def render(title: str, sections: Sequence[Section]) -> str:
    templates = jinja2.Environment(loader=jinja2.PackageLoader("velador.reports", ""), autoescape=True)
    templates.filters.update(data_url=data_url, cell=cell)
    return templates.get_template("page.html").render(title=title, sections=sections, version=version("velador"))
