"""From each released format of a file to the next. Files are upgraded as they are read.

A new layout of `job.json`, `model.json` or a seal adds a function to that file's list.
"""

from sigfold.storage.records import Record, Upgrades


def _job_from_format_1(job: Record) -> Record:
    procedure = job["procedure"]
    preprocessing = procedure["preprocessing"]
    preprocessing["steps"] = _steps(
        *(preprocessing.pop(key) for key in ("quantile", "combat", "nuisance"))
    )
    procedure["target_rate"] = procedure.pop("wanted")
    procedure["given_outcome"] = _outcome(procedure.pop("target"))
    layout = procedure.pop("layout")
    of_design = ("subjects", "balance", "blocks", "varies_within")
    procedure["design"] = {key: layout[key] for key in of_design}
    procedure["splitter"] = _splitter(layout)
    return job | {"code": "sigfold 0.1.0", "cautions": [], "suspects": []}


def _model_from_format_1(model: Record) -> Record:
    frozen = model.pop("frozen")
    constants = {
        "quantile": {"reference": frozen["reference"], "constant_rows": [], "constants": []},
        "combat": dict(zip(("shifts", "stretches"), frozen["combat"] or (), strict=False)),
        "removal": dict(zip(("centres", "effects"), frozen["nuisance"] or (), strict=False)),
    }
    steps = _steps(bool(frozen["reference"]), model.pop("combat"), model.pop("nuisance"))
    model["patients"] = _patients(model.pop("training"))
    return model | {"steps": [{"step": s, "constants": constants[s["step"]]} for s in steps]}


def _seal_from_format_1(seal: Record) -> Record:
    patients = _patients(seal.pop("training"))
    known = {"in_training": list(seal["in_training"]), "same_ids": patients["samples"]}
    return seal | known | {"patients": patients, "variables": [], "had_the_run": True}


def _patients(training: Record) -> Record:
    training["marker_genes"] = training.pop("witnesses")
    return training


def _outcome(target: Record) -> Record:
    values, names = target["values"], target["classes"]
    if target["events"] is not None:
        times = {"event": target["events"], "horizon": target["horizon"]}
        return {"type": "a censored time", "values": values, **times}
    if not names:
        return {"type": "a number", "values": values}
    if target["tiers"] is not None:
        tiers = {"tiers": target["tiers"], "tier_names": target["tier_names"]}
        return {"type": "tiered classes", "values": values, "names": names, **tiers}
    kind = "two classes" if len(names) == 2 else "several classes"
    return {"type": kind, "values": values, "names": names}


def _splitter(layout: Record) -> Record:
    if layout["groups"] is not None:
        return {"type": "groups", "groups": layout["groups"]}
    if layout["holdout"]:
        return {"type": "hold-out", "share": layout["holdout"], "repeats": layout["repeats"]}
    return {"type": "folds", "folds": layout["folds"], "repeats": layout["repeats"]}


def _steps(quantile: bool, combat: Record | None, nuisance: list[Record]) -> list[Record]:
    steps: list[Record] = []
    if quantile:
        steps.append({"step": "quantile"})
    if combat:
        steps.append({"step": "combat", **combat})
    if nuisance:
        steps.append({"step": "removal", "variables": nuisance})
    return steps


JOB_UPGRADES: Upgrades = [_job_from_format_1]
MODEL_UPGRADES: Upgrades = [_model_from_format_1]
SEAL_UPGRADES: Upgrades = [_seal_from_format_1]
