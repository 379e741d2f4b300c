"""Simulated data for the manual's walk-throughs. Each function returns the text of its files, by name.

They draw from `RandomState`, whose streams NumPy keeps the same in every release, so the manual's figures stay true.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Example:
    files: Callable[[], dict[str, str]]
    first_command: str


def _lending() -> dict[str, str]:
    """Six years of loans. Today's rule looks at debt alone, and every outcome is known, even where it says decline."""
    random, rows, new_rows = np.random.RandomState(0), 6_000, 300
    total = rows + new_rows
    customer = random.randint(5_000, size=total)
    debt = random.beta(3, 6, 5_000)[customer]
    missed = random.poisson(0.5, total)
    years_in_job = random.gamma(2, 3, total)
    amount = 100 * random.randint(10, 100, total)
    log_odds = -5.2 + 8 * debt + 1.1 * missed - 0.15 * years_in_job
    bad = random.random_sample(total) < 1 / (1 + np.exp(-log_odds))
    day = np.concatenate([np.sort(random.randint(6 * 365, size=rows)), 6 * 365 + 3 + np.arange(new_rows) // 100])
    at_application = {
        "date": np.datetime64("2019-01-01") + day,
        "customer": customer,
        "amount": amount,
        "debt": debt.round(2),
        "missed": missed,
        "years_in_job": years_in_job.round(1),
    }
    afterwards = {
        "decision": np.where(debt > 0.6, "decline", "approve"),
        "reminders": random.poisson(np.where(bad, 5, 0.3)),
        "written_off": (bad * amount * random.uniform(0.2, 0.8, total)).astype(int),
        "outcome": np.where(bad, "bad", "good"),
    }
    return {
        "loans.csv": _csv({name: column[:rows] for name, column in (at_application | afterwards).items()}),
        "applications.csv": _csv({name: column[rows:] for name, column in at_application.items()}),
        "forecast.csv": "action,good,bad\napprove,-0.1 * amount,0.5 * amount\ndecline,0,0\n",
        "paid.csv": "action,good,bad\napprove,-0.1 * amount,written_off\ndecline,0,0\n",
    }


def _diagnosis() -> dict[str, str]:
    """Patients with a free symptom score, a vague strip test and a sharp serum test."""
    random, rows = np.random.RandomState(0), 2_000
    ill = random.random_sample(rows) < 0.3
    shifts = {"symptom": 0.8, "strip": 1.2, "serum": 3.0}
    readings = {name: random.normal(shift * ill).round(2) for name, shift in shifts.items()}
    return {
        "patients.csv": _csv({"day": 1 + np.arange(rows) // 100, **readings, "state": np.where(ill, "ill", "well")}),
        "treatment.csv": "action,well,ill\nwait,0,100\ntreat,50,0\n",
        "tests.toml": '[tests.quick]\ncost = 1\ncolumns = ["strip"]\n\n[tests.lab]\ncost = 6\ncolumns = ["serum"]\n',
    }


def _cascade() -> dict[str, str]:
    """Support tickets, each sorted by a small model and a large one. Both find the same tickets hard."""
    random, rows = np.random.RandomState(0), 2_000
    teams = np.array(["billing", "delivery", "returns"])
    team = random.randint(len(teams), size=rows)
    clarity = random.uniform(0.4, 1.6, (rows, 1))
    tickets = {"tokens": random.randint(100, 900, rows)}
    for model, skill in {"small": 2.2, "large": 3.5}.items():
        signal = skill * clarity
        odds = np.exp(signal * random.normal(signal * np.eye(len(teams))[team]))
        tickets[f"{model}_answer"] = teams[odds.argmax(axis=1)]
        tickets[f"{model}_sure"] = (odds.max(axis=1) / odds.sum(axis=1)).round(4).clip(max=0.9999)
    calls = [
        f'[tests.{model}]\ncost = "{price} * tokens"\nanswer = "{model}_answer"\nconfidence = "{model}_sure"\n'
        for model, price in {"small": 0.0005, "large": 0.01}.items()
    ]
    return {
        "tickets.csv": _csv({**tickets, "team": teams[team]}),
        "routing.csv": (
            "action,billing,delivery,returns\n"
            "billing,0,100,100\ndelivery,100,0,100\nreturns,100,100,0\nhuman,20,20,20\n"
        ),
        "models.toml": "\n".join(calls),
    }


def _campaign() -> dict[str, str]:
    """A voucher went to a random half. Loyal customers buy anyway, and it wins back those who have stayed away."""
    random, rows, new_rows = np.random.RandomState(0), 12_000, 1_000
    total = rows + new_rows
    customers = {
        "days_away": random.randint(1, 365, total),
        "past_orders": random.poisson(3, total),
        "region": random.choice(["north", "south", "west"], total),
    }
    is_sent = random.random_sample(total) < 0.5
    log_odds = -2 + 0.4 * customers["past_orders"] - 0.003 * customers["days_away"]
    log_odds += 1.3 * is_sent * (customers["days_away"] > 180)
    bought = random.random_sample(total) < 1 / (1 + np.exp(-log_odds))
    afterwards = {"sent": np.where(is_sent, "voucher", "nothing"), "chance": np.full(total, 0.5), "bought": bought * 1}
    return {
        "trial.csv": _csv({name: column[:rows] for name, column in (customers | afterwards).items()}),
        "customers.csv": _csv({name: column[rows:] for name, column in customers.items()}),
        "offer.csv": "action,0,1\nnothing,0,-30\nvoucher,2,-28\n",
    }


def _stock() -> dict[str, str]:
    """Two years of a bakery's demand for three breads. Today it bakes a fixed number of each."""
    random, days, new_days = np.random.RandomState(0), 728, 7
    day, bread = np.divmod(np.arange(3 * (days + new_days)), 3)
    rain = (random.random_sample(days + new_days) < 0.3)[day]
    usual = np.array([60, 35, 20])[bread] * np.array([0.8, 0.8, 0.9, 0.9, 1.1, 1.6, 1.3])[day % 7] * (1 - 0.2 * rain)
    known = {
        "date": np.datetime64("2024-01-01") + day,
        "weekday": np.array(["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"])[day % 7],
        "bread": np.array(["white", "rye", "spelt"])[bread],
        "rain": rain * 1,
    }
    afterwards = {
        "baked": np.array([75, 45, 26])[bread],
        "demand": random.poisson(usual * random.gamma(40, 1 / 40, len(day))),
    }
    return {
        "bakery.csv": _csv({name: column[: 3 * days] for name, column in (known | afterwards).items()}),
        "next_week.csv": _csv({name: column[3 * days :] for name, column in known.items()}),
    }


def _csv(columns: dict[str, Any]) -> str:
    import polars as pl

    return pl.DataFrame(columns).write_csv()


EXAMPLES = {
    "lending": Example(
        _lending,
        "fit loans.csv --target outcome --loss forecast.csv --realised-loss paid.csv --ignore reminders "
        "--group customer --time date --delay 90d --against decision --model logistic",
    ),
    "diagnosis": Example(
        _diagnosis,
        "fit patients.csv --target state --loss treatment.csv --tests tests.toml --ignore day --model logistic",
    ),
    "cascade": Example(
        _cascade,
        "fit tickets.csv --target team --loss routing.csv --tests models.toml --ignore tokens",
    ),
    "campaign": Example(_campaign, "fit trial.csv --target bought --loss offer.csv --taken sent --propensity chance"),
    "stock": Example(
        _stock,
        "fit bakery.csv --target demand --choose bake --low 0 --step 1 "
        "--loss-formula '3 * max(demand - bake, 0) + max(bake - demand, 0)' --time date --against baked",
    ),
}
