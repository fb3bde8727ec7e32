"""HTML from templates, in which all text is escaped."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from edge_agent.report.wording import WORDING

_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    optimized=False,  # each template is rendered once, so compiling is most of its cost
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= WORDING


def render(page: str, **values: Any) -> str:
    return _templates.get_template(f"{page}.html").render(values)
