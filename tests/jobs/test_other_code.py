"""Results of different code are never merged, though both may carry one version number."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import pytest

import sigfold
from sigfold.workers.backend import Attempt
from tests.support import contents

# Other permutations, as a new release of a library might draw.
EDIT = "validation/resampling.py", "LABELS = 1", "LABELS = 9"
OPTIONS = {"outcome": "outcome", "method": "top-genes", "workers": 1, "learning_curve": 0}


@pytest.fixture
def other_code(tmp_path):
    """Runs a script on an edited copy of sigfold, and gives what it printed."""
    copy = shutil.copytree(Path(sigfold.__file__).parent, tmp_path / "other" / "sigfold")
    name, old, new = EDIT
    text = (copy / name).read_text()
    assert old in text
    (copy / name).write_text(text.replace(old, new))

    def python(script):
        words = [sys.executable, "-c", f"import sigfold\n{script}"]
        environment = os.environ | {"PYTHONPATH": str(copy.parent)}
        ended = subprocess.run(words, env=environment, capture_output=True, text=True)
        return ended.stdout + ended.stderr

    return python


@pytest.fixture
def theirs(other_code, files, tmp_path):
    """A run of 20 permutations that the other code finished."""
    options = OPTIONS | {"permutations": 20, "out": str(tmp_path / "run")}
    assert other_code(f"sigfold.run(*{[*map(str, files)]}, **{options})") == ""
    return tmp_path / "run"


def null_of(result):
    return result.tables["null_distribution"]["auc"].tolist()


def test_a_finished_run_is_read_but_never_extended(theirs, files):
    before, stored = contents(theirs), null_of(sigfold.load(theirs))
    assert stored != null_of(sigfold.run(*files, permutations=20, **OPTIONS))
    assert null_of(sigfold.run(*files, permutations=20, out=theirs, **OPTIONS)) == stored
    assert null_of(sigfold.resume(theirs)) == stored
    assert sigfold.estimate(*files, permutations=20, out=theirs, **OPTIONS).searches == 0
    with pytest.raises(sigfold.InputError, match=r"other code.* was 20 and is now 99"):
        sigfold.run(*files, permutations=99, out=theirs, **OPTIONS)
    assert contents(theirs) == before


def test_lost_findings_are_not_made_again_from_its_tasks(theirs):
    shutil.rmtree(theirs / "findings")
    with pytest.raises(sigfold.InputError, match="some of its findings are lost"):
        sigfold.resume(theirs)


@pytest.mark.parametrize("permutations", [None, 20, 99])
def test_an_unfinished_run_is_computed_again_and_says_so(theirs, files, cli, permutations):
    old_code = json.loads((theirs / "provenance.json").read_text())["code"]
    (theirs / "result.json").unlink()
    words = ["resume", theirs]
    if permutations:
        options = OPTIONS | {"permutations": permutations, "out": theirs}
        words = ["run", *files, *(f"--{k.replace('_', '-')}={v}" for k, v in options.items())]
    assert cli(*words).stderr.count("computed again from its stored job") == 1
    fresh = sigfold.run(*files, permutations=permutations or 20, **OPTIONS)
    assert null_of(sigfold.load(theirs)) == null_of(fresh)
    assert any(old_code in line for line in sigfold.logs(theirs))
    assert json.loads((theirs / "provenance.json").read_text())["code"] != old_code


def test_a_stray_result_of_other_code_is_not_used(theirs, files, tmp_path):
    ours = sigfold.run(*files, permutations=20, out=tmp_path / "ours", **OPTIONS)
    shutil.copytree(theirs / "tasks", tmp_path / "ours" / "tasks", dirs_exist_ok=True)
    (tmp_path / "ours" / "result.json").unlink()
    assert null_of(sigfold.resume(tmp_path / "ours")) == null_of(ours)


def test_methods_are_not_compared_across_code(other_code, files, tmp_path):
    options = {"outcome": "outcome", "permutations": 5, "workers": 1, "out": str(tmp_path / "all")}
    other_code(f"sigfold.compare(*{[*map(str, files)]}, methods='top-genes', **{options})")
    before = contents(tmp_path / "all")
    assert sigfold.compare(*files, methods="top-genes", **options).findings["best"] == "top-genes"
    with pytest.raises(sigfold.InputError, match="never compared"):
        sigfold.compare(*files, methods="top-genes,elastic-net", **options)
    assert contents(tmp_path / "all") == before


def test_a_worker_with_other_code_refuses(other_code, files, tmp_path):
    run = sigfold.submit(*files, workspace=tmp_path / "workspace", **OPTIONS)
    message = asdict(Attempt(run, "final-0-1", 1))
    script = f"from sigfold.workers.perform import answer; print(answer({message}))"
    assert "Install one version everywhere" in other_code(script)
    assert not Path(run, "tasks").exists()


def test_an_upgrade_under_a_live_process_stores_nothing(other_code, files, tmp_path):
    options = OPTIONS | {"permutations": 0, "out": str(tmp_path / "run")}
    script = (
        "run = sigfold.run\n"
        "with open(sigfold.__path__[0] + '/methods/linear/baselines.py', 'a') as file:\n"
        "    file.write('# Upgraded.')\n"
        f"run(*{[*map(str, files)]}, **{options})"
    )
    assert "have changed since this process loaded them" in other_code(script)
    assert not (tmp_path / "run" / "tasks").exists()


def test_a_finished_run_is_no_answer_for_an_edited_sheet(other_code, files, tmp_path):
    sheet = sigfold.read_dataset(*files).samples
    sheet.assign(unit=[k // 2 for k in range(len(sheet))]).to_csv(path := tmp_path / "units.csv")
    options = OPTIONS | {"permutations": 0, "subject": "unit", "out": str(tmp_path / "run")}
    assert other_code(f"sigfold.run({str(files[0])!r}, {str(path)!r}, **{options})") == ""
    sheet.assign(unit=[k // 3 for k in range(len(sheet))]).to_csv(path)
    with pytest.raises(sigfold.InputError, match="What changed: which samples share a subject"):
        sigfold.run(files[0], path, **options)
