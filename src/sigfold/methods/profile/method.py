"""`profile`: each gene votes when it is beyond its cut-off (Frampton et al. 2011)."""

from functools import cache, partial
from typing import Any, Literal

import numpy as np
from pydantic import Field

from sigfold.arrays import Bools, Floats, Ints, gene_blocks, round_up
from sigfold.jit import aligned_zeros
from sigfold.methods.base import Details, GeneNumber, Method, Predictor, Table
from sigfold.methods.problems import Problem, Problems
from sigfold.methods.ranking import best_of
from sigfold.methods.single import Fit, FitList, Model, training_error
from sigfold.plain import PlainData
from sigfold.stats.classification import cutoff_at, roc_curve, weighted_auc
from sigfold.validation.outcome import Predictions, TwoClasses
from sigfold.wording import indented

_PROBLEMS_AT_ONCE, _LANES = 128, 16


class ProfileSettings(PlainData):
    fpr: float = Field(0.05, ge=0, lt=1)
    direction: Literal["learnt", "up"] = "learnt"


class ProfilePredictor(Predictor):
    """A gene votes when strictly beyond its cut-off, and a gap does not. The score is the number
    of votes, and is positive strictly above its own cut-off."""

    directions: list[int]  # 1 where cases are higher, -1 where lower.
    cutoffs: list[float]
    score_cutoff: float

    @property
    def boundary(self) -> float:
        return self.score_cutoff

    def predict(self, panel_values: Floats) -> Predictions:
        score = votes(panel_values, np.array(self.directions), np.array(self.cutoffs)).sum(1)
        return Predictions.of_two(score, score > self.score_cutoff)

    def formula(self, inputs: list[str], classes: list[str]) -> list[str]:
        each = zip(inputs, self.directions, self.cutoffs, strict=True)
        rules = (f"{name} {'>' if sign > 0 else '<'} {cutoff:.6g}" for name, sign, cutoff in each)
        return indented(f"Call {classes[1]} if over {self.score_cutoff:g} of these hold:", rules)


def votes(values: Floats, directions: Ints, cutoffs: Floats) -> Bools:
    return values * directions > cutoffs * directions


class Profile(Method[ProfileSettings]):
    settings_type = ProfileSettings
    description = (
        "a vote of genes, each with a cut-off at a fixed false-positive rate (Frampton et al. 2011)"
    )
    outcomes = frozenset({TwoClasses})
    uses_all_named_genes = True
    bytes_per_value = 3
    kernels = "profile/auc_kernel"

    def fit(self, problems: Problems) -> FitList:
        parts = np.array_split(np.arange(len(problems)), -(-len(problems) // _PROBLEMS_AT_ONCE))
        return FitList(
            problems.X, [fit for part in parts for fit in self._fits(problems.take(part))]
        )

    def _fits(self, problems: Problems) -> list[Fit]:
        aucs, is_learnt = self._aucs(problems), self.settings.direction == "learnt"
        merit = np.nan_to_num(np.maximum(aucs, 1 - aucs) if is_learnt else aucs, nan=-1)
        merit[:, self.forced] += 2 * (merit[:, self.forced] >= 0)  # Among themselves, by AUC.
        panels, _ = best_of(merit, self.panel_size, problems.allowed)
        aucs = np.take_along_axis(aucs, panels, axis=1)
        directions = np.where((aucs < 0.5) & is_learnt, -1, 1)
        aucs, fpr = np.where(directions > 0, aucs, 1 - aucs), self.settings.fpr

        is_control = (problems.train & (problems.outcome.values == 0))[:, None]
        controls = np.where(is_control, problems.X.T[panels] * directions[..., None], np.nan)
        cutoffs = cutoff_at(controls, fpr)
        is_vote = (controls > cutoffs[..., None]) & (panels >= 0)[..., None]
        cutoffs *= directions

        @cache
        def score_cutoffs(size: int | None) -> Floats:
            scores = np.where(is_control[:, 0], is_vote[:, :size].sum(1), np.nan)
            return np.nan_to_num(cutoff_at(scores, fpr))

        def model(k: int, size: int | None) -> Model:
            own = k, slice(np.count_nonzero(panels[k, :size] >= 0))
            predictor = ProfilePredictor(
                directions=directions[own].tolist(),
                cutoffs=cutoffs[own].tolist(),
                score_cutoff=score_cutoffs(size)[k],
            )
            panel = panels[own].tolist()
            return Model(
                panel, predictor, lambda: training_error(problems.one(k), panel, predictor)
            )

        def details(k: int, size: int | None) -> Details:
            return _describe(problems.one(k), model(k, size), aucs[k])

        return [Fit(partial(model, k), partial(details, k)) for k in range(len(problems))]

    def seconds_per_fit(self, problems: Problems) -> float:
        """By a formula: a pilot of one would cost nearly as much as a whole batch."""
        return 5e-5 + 1.6e-10 * problems.X.size + 2e-8 * len(problems.X) * self.panel_size

    def _aucs(self, problems: Problems) -> Floats:
        from sigfold.methods.profile.auc_kernel import N_TALLIES, gene_aucs  # Needs Numba.

        (n_samples, n_genes), width = problems.X.shape, round_up(len(problems), _LANES)
        roles = aligned_zeros((2, n_samples + 1, width), np.int32)
        roles[:, :-1, : len(problems)] = problems.outcome.indicators().transpose(1, 2, 0)
        roles[:, :-1, : len(problems)] *= problems.train.T
        roles[:, -1] = roles.sum(1)
        aucs = np.empty((n_genes, width))
        in_order = problems.matrix.derived(_sorted_genes, _sorted_genes)
        gene_aucs(*in_order, roles, aligned_zeros((N_TALLIES, width), np.int32), aucs)
        return aucs.T[: len(problems)].copy()


def _sorted_genes(X: Floats) -> tuple[Any, Bools, Ints]:
    """Once for all folds; a fold just passes over its held-out samples."""
    by_gene = X.T
    order, ties_next = np.empty(by_gene.shape, np.uint16), np.zeros(by_gene.shape, bool)
    n_present = np.empty(len(by_gene), np.int64)
    for genes in gene_blocks(*by_gene.shape):
        order[genes], ascending = np.argsort(by_gene[genes]), np.sort(by_gene[genes])
        ties_next[genes, :-1] = ascending[:, 1:] == ascending[:, :-1]
        n_present[genes] = np.count_nonzero(~np.isnan(ascending), axis=1)
    return order, ties_next, n_present


def _describe(problem: Problem, model: Model, auc: Floats) -> Details:
    panel, predictor = model.panel, model.predictor
    assert isinstance(predictor, ProfilePredictor)
    values, is_case = problem.values(panel).T, problem.outcome.values > 0
    voted = votes(values, np.array(predictor.directions), np.array(predictor.cutoffs))
    genes: Table = {
        "gene": list(map(GeneNumber, panel)),
        "auc": auc[: len(panel)].tolist(),
        "direction": ["up" if direction > 0 else "down" for direction in predictor.directions],
        "cutoff": predictor.cutoffs,
        "tpr": voted[is_case].mean(0).tolist(),
        "fpr": voted[~is_case].mean(0).tolist(),
    }
    curves: Table = {"gene": [], "cutoff": [], "fpr": [], "tpr": []}
    for gene, direction, column in zip(genes["gene"], predictor.directions, values.T, strict=True):
        _extend(curves, gene, direction, column, is_case)
    score = 1.0 * voted.sum(1)
    of_score: Table = {name: [] for name in curves}
    _extend(of_score, "profile score", 1, score, is_case)
    note = (
        f"A sample is positive with over {predictor.score_cutoff:g} of {len(panel)} votes. The "
        f"score's training AUC is {weighted_auc(score, 1.0 * is_case, 1.0 * ~is_case):.2f}, which "
        "is optimistic."
    )
    del of_score["gene"]
    return Details(
        {"gene_cutoffs": genes, "gene_roc_curves": curves, "score_roc_curve": of_score}, [note]
    )


def _extend(table: Table, name: object, direction: int, values: Floats, is_case: Bools) -> None:
    cutoff, fpr, tpr = roc_curve(direction * values, is_case)
    table["gene"] += [name] * cutoff.size
    table["cutoff"] += [None, *(direction * cutoff[1:]).tolist()]
    table["fpr"] += fpr.tolist()
    table["tpr"] += tpr.tolist()
