"""How a run's values were prepared and its samples held out, in a phrase."""

from sigfold.storage.records import Record
from sigfold.wording import listing


def scaling_text(steps: list[Record]) -> str:
    phrases = []
    for step in steps:
        match step["step"]:
            case "log2":
                cap = f", capped at {step['cap']:g}" if step["cap"] else ""
                phrases.append(f"linear scale: floored at {step['floor']:g}{cap}, then log2")
            case "log2 cpm":
                phrases.append("counts: log2(1 + counts per million)")
            case "log2 counts":
                phrases.append("counts: log2")
            case "ct":
                phrases.append(f"{step['max_ct']:g} minus Ct, which is 0 for a non-detect")
            case "reference":
                phrases.append(f"less the mean of {listing(step['genes'])}")
            case "calibrator":
                phrases.append("less the calibrator's")
    return ", ".join(phrases or ["log scale, as given"])


def preprocessing_text(result: Record) -> str:
    steps = result["preprocessing"]
    in_fold = ["quantile normalisation"] * steps["quantile"]
    in_fold += [f"ComBat for {listing(steps['combat'])}"] * bool(steps["combat"])
    in_fold += [f"removal of {listing(steps['removed'])}"] * bool(steps["removed"])
    scaling = scaling_text(steps["scaling"])
    return f"{scaling}; in each fold, {', then '.join(in_fold)}" if in_fold else scaling


def validation_text(result: Record) -> str:
    validation = result["validation"]
    if validation["holdout"]:
        times = f" x {validation['repeats']}" if validation["repeats"] > 1 else ""
        return f"a hold-out of {validation['holdout']:.0%}{times}"
    if validation["left_out_in_turn"]:
        return f"each {validation['left_out_in_turn']} left out in turn"
    return f"{validation['folds']} folds x {validation['repeats']}"
