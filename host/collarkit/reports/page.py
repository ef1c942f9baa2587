"""Renders a template from templates/, with users' text escaped."""

from pathlib import Path

import jinja2

from collarkit.files import replacing

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("collarkit.reports"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render_page(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(values)


def write_page(template: str, path: Path, **values: object) -> None:
    with replacing(path) as temporary:
        temporary.write_text(render_page(template, **values), encoding="utf-8")
