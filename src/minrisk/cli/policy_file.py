"""Opening the policy that a command names."""

from pathlib import Path

import minrisk as mr
from minrisk.cli.flags import Repeated
from minrisk.cli.pairs import shares


def loaded(path: Path, prior: Repeated, form: str = "CLASS=P") -> "mr.Policy":
    """With the class shares of --prior, if it is given."""
    policy, priors = mr.load(path), shares(prior, "--prior", form)
    return policy.with_prior(priors) if priors else policy
