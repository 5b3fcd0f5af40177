"""Each kind of report, from a simulated cohort with awkward names, as a browser shows it."""

import itertools
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import sigfold
from sigfold.simulation import simulate_cohort

TAG = "<b>x</b>"
GENE = "<script>alert(1)</script>$\\frac$\x07基"
CASE = f"_{TAG}$^$"
LIGHT = {"folds": 3, "repeats": 1, "permutations": 19, "panel_size": 3, "workers": 1}
SEARCH = {"model": "linear", "splits": 10, "final_splits": 10}
EVERY_RUN = {"permutations", "error_by_panel_size", "box_plots", "heat_map", "stability"}
OF_CLASSES = EVERY_RUN | {"roc", "calibration", "learning_curve"}


def awkward(seed=0):
    cohort = simulate_cohort(72, 19, n_planted=3, shift=1.5, seed=seed)
    rng, is_case = np.random.default_rng(seed), cohort.samples["outcome"] == "case"
    samples = pd.DataFrame(
        {
            "outcome": np.where(is_case, CASE, "=1+1"),
            "tiered": np.where(is_case, CASE, rng.choice(["a", "b"], 72)),
            "days": rng.exponential(np.where(is_case, 100, 300)).round() + 1,
            "event": (rng.random(72) < 0.85).astype(int),
            TAG: rng.choice([TAG, "$_$"], 72),
        },
        [f"{TAG}{seed}-{k}" for k in range(72)],
    )
    expression = cohort.expression.set_axis(samples.index)
    return expression.set_axis([f"{k}{GENE}{k}" for k in range(19)], axis=1), samples


def run(**options):
    return lambda out: sigfold.run(*awkward(), out=out, **{"outcome": "outcome"} | LIGHT | options)


def evaluate(outcome_type=None, **truth):
    def make(out):
        expression, samples = awkward(1)
        result = sigfold.run(*awkward(), outcome_type=outcome_type, **LIGHT | truth)
        # Another seed gives the genes other levels, as another platform would.
        result.predict(expression, scale="log", ignore_shift=True, out=out.parent / "calls.csv")
        sigfold.evaluate(out.parent / "calls.csv", samples, out=out, **truth)

    return make


def explore(**options):
    return lambda out: sigfold.explore(*awkward(), out=out, **options)


TIME = {"outcome": "days", "event": "event"}
KINDS = {
    "classes": (run(subgroups=TAG, repeats=2), OF_CLASSES | {"subgroups", "sample_errors"}),
    "number": (
        run(outcome="days", outcome_type="number"),
        EVERY_RUN | {"predicted_vs_observed", "sample_errors"},
    ),
    "time": (run(**TIME, covariates=TAG), EVERY_RUN | {"kaplan_meier"}),
    "untested hold-out": (
        run(folds=None, holdout=0.3, permutations=0, panel_size=1, learning_curve=0),
        {"roc", "heat_map"},
    ),
    "gurevich": (
        run(method="forward", set=SEARCH, force_genes=[f"{k}{GENE}{k}" for k in (0, 1)]),
        {"decision_regions", "apparent_error_distribution", "apparent_confusion"},
    ),
    "tossberg": (
        run(method="ratioscore", outcome="tiered", tiers="a,b"),
        OF_CLASSES | {"positive_ratios_tier_1", "positive_ratios_tier_2"},
    ),
    "frampton": (run(method="profile"), OF_CLASSES | {"auc_by_gene", "roc_with_cutoffs"}),
    "blind classes": (evaluate(outcome="outcome"), {"roc", "gene_accuracy", "gene_shift"}),
    "blind number": (
        evaluate("number", outcome="days"),
        {"predicted_vs_observed", "gene_correlation"},
    ),
    "blind time": (evaluate(**TIME), {"kaplan_meier"}),
    "comparison": (
        lambda out: (
            sigfold.compare(
                *awkward(),
                outcome="outcome",
                methods="greedy,top-genes",
                out=out,
                no_report=True,
                **LIGHT,
            ),
            sigfold.write_report(out),
        ),
        {"auc_by_method", "error_by_method"},
    ),
    "explored classes": (
        explore(outcome="tiered", batch=TAG),
        {"volcano", "volcano_2", "fold_changes", "pca", "pca_batch_1", "clustering"},
    ),
    "explored time": (explore(**TIME, by=TAG), {"volcano", "kaplan_meier", "kaplan_meier_1"}),
}
TEXT_BOXES = """() => [...document.querySelectorAll('text')].map(text => {
    const box = text.getBoundingClientRect();
    return [text.textContent, box.left, box.top, box.right, box.bottom];
})"""


@pytest.mark.parametrize("kind", KINDS)
def test_a_report_opens_offline_with_names_as_text(kind, browser, tmp_path):
    (make, expected), out = KINDS[kind], tmp_path / "out"
    make(out)
    page, requests, complaints = browser.new_page(viewport={"width": 390, "height": 800}), [], []
    page.on("request", lambda request: requests.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: complaints.append(what))
    page.goto(address := (out / "report.html").as_uri())

    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert not complaints
    assert page.locator("script, b").count() == 0
    drawn = "".join(
        "".join(ElementTree.parse(svg).getroot().itertext()) for svg in out.glob("figures/*.svg")
    )
    assert TAG in page.inner_text("body") or "<script>" in drawn
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.locator(".blocks:not(:has(*)), tbody:not(:has(*))").count() == 0
    shown = page.eval_on_selector_all("figure", "all => all.map(figure => figure.id)")
    assert expected <= set(shown)
    assert (out / "report.html").stat().st_size < 2e6

    for name in shown:
        assert (out / "figures" / f"{name}.pdf").read_bytes().startswith(b"%PDF")
        assert len(pd.read_csv(out / "figures" / f"{name}.csv")) > 0
        svg = out / "figures" / f"{name}.svg"
        assert not [each for each in ElementTree.parse(svg).iter() if each.tag.endswith("script")]
        page.goto(svg.as_uri())
        frame = page.evaluate("document.documentElement.getBoundingClientRect().toJSON()")
        boxes = page.evaluate(TEXT_BOXES)
        assert boxes
        assert [
            b[0]
            for b in boxes
            if min(b[1:3]) < -2 or b[3] > frame["right"] + 2 or b[4] > frame["bottom"] + 2
        ] == [], name
        assert [(a[0], b[0]) for a, b in itertools.combinations(boxes, 2) if overlap(a, b)] == [], (
            name
        )
    page.close()


def overlap(a, b):
    """By over two pixels each way, since a box is a little larger than its letters."""
    return all(min(a[k + 2], b[k + 2]) - max(a[k], b[k]) > 2 for k in (1, 2))


@pytest.mark.parametrize(("shift", "verdict"), [(2.5, "Evidence of signal"), (0, "Inconclusive")])
def test_the_first_screen_has_the_answer(shift, verdict, browser, tmp_path):
    cohort = simulate_cohort(40, 100, shift=shift, seed=3)
    result = sigfold.run(
        cohort.expression, cohort.samples, outcome="outcome", out=tmp_path, **LIGHT
    )
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    page.goto((tmp_path / "report.html").as_uri())
    text, auc = page.inner_text("header"), result.nested["auc"]
    assert page.inner_text(".verdict").startswith(verdict)
    assert f"{auc['low']:.2f} to {auc['high']:.2f}" in text
    assert ", ".join(result.panel) in text
    assert ("Unvalidated" in text) == (not shift)
    assert page.locator("header").bounding_box()["height"] < 690
