"""What renders every page. Users' text is escaped unless a template says otherwise."""

from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from minrisk import __version__
from minrisk.plot.style import action_colour
from minrisk.summary.text import findings, phrases

_LOADER = PackageLoader("minrisk.report", "")
TEMPLATES = Environment(
    loader=_LOADER, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
TEMPLATES.globals.update(findings=findings, phrases=phrases)
TEMPLATES.globals.update(colour=action_colour, version=__version__, asset=files("minrisk.report").joinpath)
