"""The options of `predict` and `evaluate`."""

from sigfold.jobs.option_types import Names, SampleOptions
from sigfold.readers.options import ReadOptions, option


class PredictOptions(ReadOptions, SampleOptions):
    standardize: bool = option(
        "Values",
        False,
        "For another platform: give each gene its training mean and spread. A call then depends "
        "on the other samples.",
    )


class EvaluateOptions(SampleOptions):
    outcome: str = option(
        "Outcome", "", "The sheet's column with the truth. Default: as in training.", "COLUMN"
    )
    event: str | None = option(
        "Outcome", None, "For a censored time: 1 for an event, 0 for censoring.", "COLUMN"
    )
    prevalence: float | None = option(
        "Outcome",
        None,
        "Give PPV and NPV at this prevalence. Default: the cohort's.",
        "P",
        gt=0,
        lt=1,
    )
    classes: Names = option(
        "Classes", (), "Keep these; NAME=A+B reads A and B as the model's NAME.", "A,B,..."
    )
    positive: str | None = option(
        "Classes", None, "The positive class. Default: the model's.", "CLASS"
    )
    subject: str | None = option(
        "Design", None, "Counts each subject's samples together.", "COLUMN"
    )
    unsealed: bool = option("Options", False, "Go on although the predictions' seal is lost.")
