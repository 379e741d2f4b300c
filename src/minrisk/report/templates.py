"""What renders every page. Users' text is escaped unless a template says otherwise."""

import os
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from minrisk import __version__
from minrisk.basics.atomic import atomic_file
from minrisk.plot.style import action_colour
from minrisk.summary.text import findings, phrases

_LOADER = PackageLoader("minrisk.report", "")
_TEMPLATES = Environment(
    loader=_LOADER, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
_TEMPLATES.globals.update(findings=findings, phrases=phrases)
_TEMPLATES.globals.update(colour=action_colour, version=__version__, asset=files("minrisk.report").joinpath)


def write_page(template: str, path: str | os.PathLike[str], **names: Any) -> None:
    page = _TEMPLATES.get_template(template).render(names)
    with atomic_file(path) as stream:
        stream.write(page.encode(errors="replace"))
