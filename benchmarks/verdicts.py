"""How often the verdict is `signal` on untidy cohorts, with and without real signal.

Run as `python -m benchmarks.verdicts [NULL_COHORTS [SIGNAL_COHORTS [NAME ...]]]`.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

from benchmarks.untidy_cohorts import COHORTS
from benchmarks.validity import SMALL, run_in_memory

STRENGTH = 1.3
MOST_FALSE, MOST_POWER_LOST = 0.07, 0.10


def status_of(name: str, strength: float, is_told: bool, seed: int) -> str:
    cohort = COHORTS[name](np.random.default_rng(seed), strength)
    options = {"outcome": "outcome", "seed": seed} | SMALL | cohort.options
    if strength and "covariates" in options:  # One repeat gives a gain too wide an interval.
        options["repeats"] = 5
    findings = run_in_memory(*cohort.tables(), **options | (cohort.told if is_told else {}))
    return findings.result.verdict.status


def main(n_null: int, n_signal: int, names: list[str]) -> bool:
    print("| Cohort | `signal` on noise | Power | Power when told the design |\n|---|---|---|---|")
    is_sound = True
    with ProcessPoolExecutor() as pool:

        def rate(name: str, strength: float, is_told: bool, n: int) -> float:
            statuses = pool.map(partial(status_of, name, strength, is_told), range(n), chunksize=5)
            return list(statuses).count("signal") / n

        for name in names or COHORTS:
            false, power = rate(name, 0, False, n_null), rate(name, STRENGTH, False, n_signal)
            can_be_told = COHORTS[name](np.random.default_rng(0), STRENGTH).told
            told = rate(name, STRENGTH, True, n_signal) if can_be_told else 0
            shown = f"{told:.0%}" if can_be_told else ""
            print(f"| {name} | {false:.1%} | {power:.0%} | {shown} |", flush=True)
            is_sound &= false <= MOST_FALSE and power >= told - MOST_POWER_LOST
    return is_sound


if __name__ == "__main__":
    sizes = [int(word) for word in sys.argv[1:3]] + [400, 100][len(sys.argv[1:3]) :]
    sys.exit(0 if main(*sizes, sys.argv[3:]) else "A figure is outside its limits.")
