"""Which steps need a copy of the matrix, and which can be left to the method.

A method that removes batches itself also refits them in inner folds, and on subjects' means.
"""

from typing import NamedTuple, Self

from sigfold.jobs.procedure import Procedure
from sigfold.methods.registry import method_named


class Copies(NamedTuple):
    for_each_fold: bool
    of_residuals: bool  # On the covariates, for the permutations.

    @classmethod
    def needed_by(cls, procedure: Procedure, has_gaps: bool) -> Self:
        steps = procedure.preprocessing
        is_simple = not (has_gaps or steps.combat or procedure.candidates or procedure.target.tiers)
        can_remove = is_simple and method_named(procedure.method).preprocesses
        # The other steps must come before a subject's samples are combined.
        can_do_all = can_remove and not procedure.layout.design.has_repeats
        return cls(
            for_each_fold=bool(
                steps.combat
                or (steps.quantile and not can_do_all)
                or (steps.nuisance and not can_remove)
            ),
            of_residuals=bool(procedure.covariates) and not can_do_all,
        )
