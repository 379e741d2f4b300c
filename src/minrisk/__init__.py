"""Bayesian decision theory. A classifier says what is probable; minrisk says what to do."""

import lazy_loader

from minrisk.policy import old_pickles as _old_pickles

__version__ = "0.3.0"

# The public names are in __init__.pyi. Each is imported on first use, so that `minrisk --help` starts at once.
__getattr__, __dir__, _public = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _public if name not in ("curves", "plot")]

_old_pickles.install()
