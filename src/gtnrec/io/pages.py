"""What every report shares: rendering a template to a file, and embedding a plot."""

import base64
import io
import os
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gtnrec.core.errors import InputError
from gtnrec.io.files import Access, atomic_path, check_output
from gtnrec.version import __version__

# Inches. Two plots sit side by side on a laptop, and one is still legible at the width of a phone.
PLOT_WIDTH = 4.8


def check_report(path: str | os.PathLike[str], *inputs: object) -> None:
    """Refuse, before any work, a path that a page cannot be written to."""
    check_output(path, *inputs)
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"Cannot write {path}: a report is a web page, so its name must end in .html.")


def write_page(path: str | os.PathLike[str], template: str, access: Access, **values: Any) -> None:
    """Render one of `templates/` and write it atomically. Every value is escaped."""
    check_report(path)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gtnrec.io"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["embedded"] = embedded
    page = environment.get_template(template).render(version=__version__, **values)
    with atomic_path(path, access) as temporary:
        temporary.write_text(page, "utf-8", errors="replace")  # a file's name may not be valid Unicode


def new_axes(height: float = 3.0) -> Axes:
    """Axes in the pages' style. They bypass pyplot, so they need no display and never show in a notebook."""
    axes = Figure((PLOT_WIDTH, height), layout="constrained").subplots()
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e6e8eb")
    axes.set_axisbelow(True)
    return axes


def embedded(figure: Figure) -> str:
    """The figure as a `data:` address for an <img>."""
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
