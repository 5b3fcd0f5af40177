"""Keep the results of every case: `python -m tests.released.record_results [CASE ...]`.

Record a case again only if its numbers are meant to change, and say so in the changelog.
"""

import json
import sys
from pathlib import Path

from tests.released.cases import CASES, inputs, run

RESULTS = Path(__file__).with_name("results.jsonl")


def results_of(case):
    result = run(case)
    findings, tables, calls = result.findings, result.tables, result.predict(*inputs(case)[2])
    chosen = tables["selection_frequency"]
    figures = ("panel", "nested", "apparent", "permutation", "stability", "calibration")
    results = {
        **{key: findings[key] for key in figures},
        "times_chosen": dict(zip(chosen["gene"], chosen["times_chosen"].tolist(), strict=True)),
        "null": tables["null_distribution"].iloc[:, 1].tolist(),
        "new_scores": calls["score"].head(6).tolist(),
    }
    return json.loads(json.dumps(results), parse_float=lambda text: float(f"{float(text):.7g}"))


def recorded():
    return dict(map(json.loads, RESULTS.read_text().splitlines()))


if __name__ == "__main__":
    results = {case: results_of(case) for case in sys.argv[1:] or CASES}
    results = recorded() | results if sys.argv[1:] else results
    RESULTS.write_text("".join(f"{json.dumps(pair)}\n" for pair in results.items()))
