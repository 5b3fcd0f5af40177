"""The options of a run, shared by the command line, JOB.toml and Python."""

from typing import Annotated, Any, Literal

from pydantic import field_validator

from sigfold.jobs.option_types import Assignments, Names, PanelSize, SampleOptions, one_or_many
from sigfold.methods.registry import DEFAULT_METHOD, METHODS, offered_methods
from sigfold.readers.options import AnyCase, ReadOptions, option
from sigfold.wording import suggestion

_COLUMN_OPTIONS = (
    "outcome",
    "event",
    "subject",
    "strata",
    "batch",
    "adjust",
    "covariates",
    "candidates",
    "subgroups",
    "leave_out",
)
# A costly method has lighter ones.
RUN_DEFAULTS: dict[str, Any] = {
    "folds": 5,
    "repeats": 5,
    "permutations": 1000,
    "learning_curve": 4,
    "statistic": None,
    "panel_size": 10,
}


class Spec(ReadOptions, SampleOptions):
    """What to compute. Equal specs on equal data give equal results."""

    outcome: str = option("Outcome", ..., "The sample sheet's column to predict.", "COLUMN")
    outcome_type: Annotated[Literal["classes", "number"] | None, AnyCase] = option(
        "Outcome", None, "Default: text, or just two distinct values, are classes."
    )
    event: str | None = option(
        "Outcome",
        None,
        "Makes the outcome a censored time: 1 for an event, 0 for censoring.",
        "COLUMN",
    )
    horizon: float | None = option(
        "Outcome",
        None,
        "The time by which risk is predicted. Default: about the median time.",
        "T",
        gt=0,
    )
    classes: Names = option(
        "Classes", (), "Keep these classes; NAME=A+B pools A and B. Default: all.", "A,B,..."
    )
    positive: str | None = option(
        "Classes",
        None,
        "The positive class. Default: 1, yes, true, case or positive; else the first named; else "
        "the rarer.",
        "CLASS",
    )
    genes: Names = option(
        "Genes",
        (),
        "Choose among these only: ids, a file of ids, a run, or none. Default: all.",
        "GENES",
    )
    exclude_genes: Names = option("Genes", (), "Never choose these.", "GENES")
    force_genes: Names = option("Genes", (), "Put these in every panel.", "GENES")
    floor: float | None = option(
        "Values",
        None,
        "Raise linear values to this before the log. Default: 1, or 20 if many are negative.",
        gt=0,
    )
    cap: float | None = option("Values", None, "Lower linear values to this before the log.", gt=0)
    reference: Names = option(
        "Values", (), "Reference genes, whose mean is taken off each sample.", "GENES"
    )
    calibrator: Names = option("Values", (), "Calibrator samples, for 2^-ddCt.", "SAMPLES")
    max_ct: float = option("Values", 40.0, "The Ct of a non-detect. Default: 40.", gt=0)
    normalize: Annotated[Literal["quantile"] | None, AnyCase] = option(
        "Values", None, "Normalise each sample to the training samples' distribution."
    )
    min_cpm: float = option(
        "Genes", 1.0, "For counts: what a tenth of the samples must reach. Default: 1.", ge=0
    )
    min_sd: float | None = option(
        "Genes", None, "The least standard deviation, on the log2 scale.", gt=0
    )
    most_variable: int | None = option("Genes", None, "Keep so many genes, by variance.", ge=1)
    gene_missing: float = option(
        "Genes",
        0.5,
        "The share of samples in which a gene may be missing. Default: 0.5.",
        ge=0,
        le=1,
    )
    sample_missing: float = option(
        "Samples", 0.5, "The share of genes that a sample may lack. Default: 0.5.", ge=0, le=1
    )
    subject: str | None = option("Design", None, "Keeps each subject's samples together.", "COLUMN")
    look_alikes: Annotated[Literal["together", "ignore"], AnyCase] = option(
        "Design", "together", "What to do with near-identical samples."
    )
    strata: Names = option(
        "Design", (), "Balance folds over these, and permute within them.", "COLUMNS"
    )
    batch: Names = option(
        "Design", (), "Remove these batches from the genes, and permute within them.", "COLUMNS"
    )
    batch_method: Annotated[Literal["linear", "combat"], AnyCase] = option(
        "Design", "linear", "How batches are removed."
    )
    adjust: Names = option("Design", (), "Remove these variables from the genes.", "COLUMNS")
    covariates: Names = option(
        "Design", (), "Keep these in the model, and test what the genes add.", "COLUMNS"
    )
    candidates: Names = option(
        "Design", (), "Clinical variables that compete with the genes.", "COLUMNS"
    )
    subgroups: Names = option(
        "Design", (), "Report performance within these groups too.", "COLUMNS"
    )
    method: Annotated[str, AnyCase] = option(
        "Method",
        DEFAULT_METHOD,
        f"One of: {', '.join(offered_methods())}.",
        "NAME",
    )
    panel_size: PanelSize = option(
        "Method",
        None,
        "The most genes, or ratios; auto chooses in each fold. Default: 10.",
        "N|auto",
    )
    set: Assignments = option("Method", {}, "A setting of the method. Repeatable.", "KEY=VALUE")
    tiers: Names = option(
        "Method", (), "Groups of controls; a positive call must beat each in turn.", "A,B,..."
    )
    sensitivity: float | None = option(
        "Method", None, "Choose the cut-off for this sensitivity.", gt=0, le=1
    )
    specificity: float | None = option(
        "Method", None, "Choose the cut-off for this specificity.", gt=0, le=1
    )
    folds: int | None = option(
        "Validation", None, "Outer folds; the number of subjects leaves one out. Default: 5.", ge=2
    )
    repeats: int | None = option(
        "Validation",
        None,
        "Repeats of the folds. Default: 5, or fewer for a costly method.",
        ge=1,
        le=1000,
    )
    holdout: float | None = option(
        "Validation", None, "Hold out this share once, instead of folds.", "SHARE", gt=0, lt=1
    )
    leave_out: str | None = option(
        "Validation", None, "Hold out each site in turn, instead of folds.", "COLUMN"
    )
    permutations: int | None = option(
        "Validation",
        None,
        "Label permutations; 0 skips the test. Default: 1000, or fewer for a costly method.",
        ge=0,
        le=1_000_000,
    )
    statistic: Annotated[
        Literal["auc", "r2", "concordance", "error", "apparent"] | None, AnyCase
    ] = option(
        "Validation",
        None,
        "What permutations are compared by. Default: auc, r2 or concordance.",
        "NAME",
    )
    early_stop: int | None = option(
        "Validation",
        None,
        "Stop permuting once this many permutations have done as well; 10 is usual.",
        ge=1,
    )
    learning_curve: int | None = option(
        "Validation",
        None,
        "Smaller training sizes to try; 0 skips the curve. Default: 4.",
        ge=0,
        le=20,
    )
    seed: int = option("Validation", 0, "The root of every random choice.", ge=0, lt=2**63)

    def columns(self) -> dict[str, list[str]]:
        """The sheet's columns that each option names."""
        return {key: list(one_or_many(getattr(self, key) or ())) for key in _COLUMN_OPTIONS}

    @field_validator("method")
    @classmethod
    def _is_registered(cls, name: str) -> str:
        if name not in METHODS:
            raise ValueError(f"there is no method {name!r}. {suggestion(name, offered_methods())}")
        return name
