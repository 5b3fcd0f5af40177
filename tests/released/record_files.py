"""Keep what a release stores: `python -m tests.released.record_files NAME.tar.xz`.

Run it once for each release, with that release installed. An archive never changes afterwards.
"""

import json
import os
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path
from unittest import mock

import sigfold
from tests.released.cases import inputs, run

# Between them: every kind of outcome, predictor and preprocessing step.
FINISHED = (
    "repeats and curve",
    "greedy, group",
    "forward, severity",
    "covariates, time",
    "two-stage",
    "tiers, ratioscore",
    "ratio-svm",
    "ktsp",
    "profile",
    "cut-off",
    "candidates",
    "linear",
    "counts",
    "counts, reference",
    "ct",
    "every step",
    "batch, subjects",
    "leave out sites",
    "hold-out",
)
UNFINISHED = ("every step", "batch, subjects", "two-stage", "tiers", "leave out sites", "hold-out")
QUEUED = "batch, auto size"


def folder_name(case):
    return "-".join(case.replace(",", "").split())


def finished(case):
    name, (_, options, new) = folder_name(case), inputs(case)
    result, blind = run(case, out=f"finished/{name}"), Path("blind", name)
    result.predict(*new, out=blind / "calls.csv")
    evaluation = sigfold.evaluate(
        blind / "calls.csv", new[1], event=options.get("event"), out=blind / "evaluation"
    )
    (blind / "summaries.json").write_text(json.dumps([str(result), str(evaluation)]))


def unfinished(case):
    """As if killed once the observed labels were done."""
    folder = Path("unfinished", folder_name(case))
    run(case, out=folder)
    for path in [*folder.glob("tasks/null-*"), folder / "result.json", folder / "model.json"]:
        path.unlink()
    for name in ("findings", "tables"):
        shutil.rmtree(folder / name)


def record():
    for case in ("greedy, gaps", "counts", "ct"):
        training, options, _ = inputs(case)
        out = f"datasets/{folder_name(case)}"
        sigfold.import_dataset(*training, out=out, scale=options.get("scale"))
    for case in FINISHED:
        finished(case)
    for case in UNFINISHED:
        unfinished(case)
    training, options, _ = inputs(QUEUED)
    sigfold.submit(*training, workspace="workspace", name="waiting", **options)
    training, options, _ = inputs("greedy")
    sigfold.compare(*training, methods="greedy,top-genes", out="comparison", **options)
    sigfold.explore(*training, outcome="days", event="relapse", by="sex", out="exploration")


def anonymous(member):
    return member.replace(mtime=0, uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    os.environ["SIGFOLD_NO_REPORT"] = "1"
    with tarfile.open(sys.argv[1], "x:xz") as archive, tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        with mock.patch("platform.node", return_value="host"):
            record()
        for name in sorted(Path().iterdir()):
            archive.add(name, filter=anonymous)
