"""A locked model written out, so that a call can be checked by hand."""

from collections.abc import Iterator

import numpy as np

from sigfold.report.page import Block, Code
from sigfold.storage.records import Record


def formula(model: Record) -> Iterator[Block]:
    if names := list(model["training"]["inputs"]):
        lines = _lines(model["predictor"], names, model["outcome"]["classes"])
        title = "Formula, on the genes' preprocessed log2 values"
        if any(step["step"] == "ct" for step in model["scaling"]):
            title += " (these rise with expression: minus Ct, or minus delta Ct)"
        yield Code("\n".join(lines), title + " and the sheet's own" * bool(model["variables"]))


def _lines(predictor: Record, names: list[str], classes: list[str]) -> list[str]:
    def part(title: str, inner: Record, places: list[int], own: list[str]) -> list[str]:
        return [title, *(f"  {line}" for line in _lines(inner, [names[k] for k in places], own))]

    pairs = predictor.get("ratios") or predictor.get("pairs") or []
    ratios = [f"({names[first]} - {names[second]})" for first, second in pairs]
    is_linear = not predictor.get("centres") and not predictor.get("pairwise")
    match predictor["type"]:
        case "LinearPredictor" | "Machine" if is_linear:
            return _linear(predictor, names, classes)
        case "RatioPredictor":
            rules = [f"{r} > {c:.6g}" for r, c in zip(ratios, predictor["cutoffs"], strict=True)]
            return _votes(rules, f"Call {classes[1]} if any of these holds:")
        case "PairVotes":
            rules = [f"{ratio} > 0" for ratio in ratios]
            return _votes(rules, f"Call {classes[1]} if over half of these hold:")
        case "ProfilePredictor":
            each = zip(names, predictor["directions"], predictor["cutoffs"], strict=True)
            rules = [f"{name} {'>' if sign > 0 else '<'} {cut:.6g}" for name, sign, cut in each]
            return _votes(
                rules, f"Call {classes[1]} if over {predictor['score_cutoff']:g} of these hold:"
            )
        case "RatioMachine":
            return _lines(predictor["machine"], ratios, classes)
        case "AboveCutoff":
            return [
                *_lines(predictor["inner"], names, classes),
                f"That rule is replaced by a chosen cut-off: call {classes[1]} if score > "
                f"{predictor['cutoff']:.6g}.",
            ]
        case "TieredPredictor":
            tiers = enumerate(zip(predictor["tiers"], predictor["genes"], strict=True), 1)
            lines = [line for k, tier in tiers for line in part(f"Tier {k}", *tier, classes)]
            return [f"The final call is {classes[1]} only if every tier calls it.", *lines]
        case "TwoStagePredictor":
            first = part("Stage 1: the band", predictor["band"], predictor["band_genes"], classes)
            title = (
                "Stage 2: the time within the first band, kept from 0 to "
                f"{predictor['first_cut']:g}"
            )
            return first + part(title, predictor["time"], predictor["time_genes"], [])
    return [
        f"A model of {', '.join(names) or 'no gene'} with no short formula; model.json has its "
        "constants."
    ]


def _votes(rules: list[str], heading: str) -> list[str]:
    return [heading, *(f"  {rule}" for rule in rules)]


def _linear(predictor: Record, names: list[str], classes: list[str]) -> list[str]:
    """With the standardisation multiplied out."""
    deviation = np.array([value or np.inf for value in predictor["deviation"]])
    slopes = np.reshape(predictor["weights"], (len(predictor["intercepts"]), -1)) / deviation
    constants = np.array(predictor["intercepts"]) - slopes @ np.array(predictor["mean"])
    if len(classes) == 2:
        slopes, constants = np.diff(slopes, axis=0), np.diff(constants)
        outputs, rule = ["score"], [f"Call {classes[1]} if score > 0, and otherwise {classes[0]}."]
    elif classes:
        outputs, rule = [f"score of {name}" for name in classes], ["Call the highest score."]
    elif predictor.get("median") is not None:
        outputs = ["score"]
        rule = [
            f"High risk if score > {predictor['median']:.6g}. Risk by the horizon = 1 - "
            "exp(-exp(score))."
        ]
    else:
        outputs, rule = ["prediction"], []
    lines = []
    for output, constant, own in zip(outputs, constants, slopes, strict=True):
        lines.append(f"{output} = {constant:.6g}")
        lines += [
            f"  {'-' if slope < 0 else '+'} {abs(slope):.6g} * {name}"
            for slope, name in zip(own, names, strict=True)
        ]
    return lines + rule
