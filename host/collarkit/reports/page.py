"""Renders a template from templates/, with users' text escaped."""

import jinja2

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("collarkit.reports"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render_page(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(values)
