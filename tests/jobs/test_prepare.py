import numpy as np
import pytest

import sigfold
from sigfold.jobs.prepare import prepare
from sigfold.options.fields import check
from sigfold.options.spec import Spec


@pytest.fixture
def prepared(cohort):
    sheet = cohort.samples.assign(
        group=["MS"] * 14 + ["OND-I"] * 8 + ["OND+"] * 8 + ["None"] * 7 + ["", "NA", None],
        age=np.arange(40) + 20,
        flag=["1", "0.0", "1.0", "0"] * 10,
        typed=["Tumour"] * 15 + ["tumour "] * 3 + ["normal"] * 22,
        dose=[*range(39), ">90"],
        site=["a"] * 18 + ["b"] * 11 + ["c"] * 11,
    )
    return lambda expression=cohort.expression, **options: prepare(
        expression, sheet, check(Spec, options)
    )[0]


def sizes(job):
    return job.procedure.outcome.class_sizes()


def test_classes_are_kept_and_pooled_and_the_rest_is_listed(prepared):
    job = prepared(outcome="GROUP", classes="ms,OND=OND++OND-I")
    assert list(sizes(job).items()) == [("OND", 16), ("MS", 14)]
    assert sorted(job.left_out.values()) == ["class not in --classes"] * 7 + ["no outcome"] * 3


def test_spellings_that_are_named_apart_stay_apart(cohort):
    sheet = cohort.samples.assign(genotype=["AA", "Aa", "aa", "aa"] * 10)
    with pytest.raises(
        sigfold.InputError, match="Read AA as aa, Aa as aa; to keep spellings apart"
    ):
        prepare(cohort.expression, sheet, Spec(outcome="genotype"))
    job, _ = prepare(cohort.expression, sheet, Spec(outcome="genotype", classes="AA,Aa,aa"))
    assert sizes(job) == {"AA": 10, "Aa": 10, "aa": 20}


def test_a_class_called_none_is_a_class(prepared):
    assert sizes(prepared(outcome="group"))["None"] == 7


@pytest.mark.parametrize(
    ("options", "positive"),
    [
        ({"outcome": "outcome"}, "case"),
        ({"outcome": "outcome", "classes": "control,case"}, "case"),
        ({"outcome": "outcome", "positive": "Control"}, "control"),
        ({"outcome": "flag"}, "1"),
        ({"outcome": "typed"}, "Tumour"),
        ({"outcome": "typed", "classes": "normal,tumour"}, "Tumour"),
    ],
)
def test_which_class_is_positive(prepared, options, positive):
    assert prepared(**options).procedure.outcome.class_names[1:] == [positive]


@pytest.mark.parametrize(
    ("where", "n"),
    [
        (["age>=30"], 30),
        (["age > 29", "age<50"], 20),
        (["site=A"], 18),
        (["group!=MS"], 23),
        (["ten=1"], 10),
    ],
)
def test_where(prepared, where, n):
    job = prepared(outcome="age", where=where, derive=r"ten=sample:S00(\d)\d")
    assert (len(job.sample_ids), len(job.left_out)) == (n, 40 - n)


def test_a_column_that_mirrors_the_outcome_is_named(prepared):
    mirrored = [note.split("'")[1] for note in prepared(outcome="typed").notes if "mirrors" in note]
    assert mirrored == ["age", "site"]  # Every tumour is from a younger patient.


def test_an_outcome_inside_the_matrix_is_never_a_candidate(cohort):
    table = cohort.expression.assign(status=np.arange(40) % 2)
    job, dataset = prepare(table, None, Spec(outcome="status"))
    assert job.procedure.outcome.class_names == ["0", "1"]
    assert dataset.gene_ids == list(cohort.expression.columns)


@pytest.mark.parametrize(
    "text",
    [
        "G00001\ng00002\n\nG00003\n",
        "Gene\r\nG00001\r\nG00002\r\nG00003",
        "rank;gene\n1;G00001\n2;G00002\n3;G00003\n",
    ],
)
def test_gene_lists(prepared, tmp_path, text):
    (tmp_path / "genes.txt").write_text(text)
    job = prepared(
        outcome="outcome",
        genes=tmp_path / "genes.txt",
        exclude_genes="G00001",
        force_genes="G00050",
    )
    assert (job.n_genes, job.procedure.forced) == (3, [2])


def test_linear_values_get_a_floor_that_suits_them(prepared, cohort):
    linear = 2**cohort.expression
    floors = [
        prepared(values, outcome="outcome", scale=scale).procedure.preprocessing.scaling[0].floor
        for values, scale in [
            (linear, None),
            (linear - 100, None),
            (linear.clip(20) / 1e4, "linear"),
        ]
    ]
    assert floors == [1, 20, 0.001]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"outcome": "gruop"}, "no column 'gruop'. Did you mean 'group'"),
        ({"outcome": "group", "classes": "MS,OND-II"}, "Did you mean 'OND-I'"),
        ({"outcome": "group", "classes": "MS"}, "Only one class"),
        ({"outcome": "group", "classes": "MS,x=MS+None"}, "twice"),
        ({"outcome": "group", "folds": 8}, "'None' has 7.*--folds 7"),
        ({"outcome": "group", "positive": "MS"}, "needs two classes"),
        ({"outcome": "dose"}, "'>90' for sample 'S0040'"),
        ({"outcome": "age", "statistic": "auc"}, "does not apply"),
        ({"outcome": "age", "where": "site=d"}, "no sample has 'd'"),
        ({"outcome": "age", "where": "site"}, "COLUMN=VALUE"),
        ({"outcome": "age", "where": "age>99"}, "No sample is left"),
        ({"outcome": "age", "derive": "x=site:("}, "not a regular expression"),
        ({"outcome": "age", "genes": "genes.txt"}, "neither a file nor a gene"),
        ({"outcome": "age", "floor": 5}, "--scale linear"),
        ({"outcome": "age", "method": "gredy"}, "Did you mean 'greedy'"),
        (
            {"outcome": "age", "set": "penalti=1"},
            "--set penalti is not known. Did you mean 'penalty'",
        ),
        (
            {"outcome": "age", "panel_sise": 1, "folds": 1},
            "(?s)--folds cannot be 1.*Did you mean 'panel_size'",
        ),
        ({"outcome": "age", "permutations": 10**6, "repeats": 10}, "the limit is"),
        ({"outcome": "age", "genes": ""}, "--genes is empty"),
        ({"outcome": "age", "set": 3}, "KEY=VALUE"),
        ({}, "--outcome is needed"),
    ],
)
def test_mistakes_are_named(prepared, options, message):
    with pytest.raises(sigfold.InputError, match=message):
        prepared(**options)


def test_samples_that_lack_a_covariate_keep_their_outcomes_in_permutations(cohort):
    age = np.random.default_rng(0).normal(size=40)
    age[[3, 4, 20]] = np.nan
    spec = Spec(outcome="outcome", covariates=("age",))
    job, dataset = prepare(cohort.expression, cohort.samples.assign(age=age), spec)
    donors = np.array([job.procedure.resampling.order(k) for k in range(1, 9)])
    fixed = np.compress((donors == np.arange(40)).all(0), dataset.sample_ids)
    assert set(fixed) == set(cohort.samples.index[[3, 4, 20]])
    assert any("A covariate is missing for 3 samples" in note for note in job.notes)
