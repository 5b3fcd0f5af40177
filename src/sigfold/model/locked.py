"""model.json: a fitted panel with every constant."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from pydantic import ConfigDict, Field

from sigfold.arrays import Floats
from sigfold.data.columns import Variable
from sigfold.errors import InputError
from sigfold.methods.base import Predictor
from sigfold.methods.registry import method_named
from sigfold.plain import Column, PlainData
from sigfold.preprocessing.scaling import Scaling, scale_before
from sigfold.preprocessing.step import Step
from sigfold.preprocessing.steps import FrozenStep
from sigfold.source import packages_behind
from sigfold.stats.calibration import Calibration
from sigfold.storage.dataset import Scale
from sigfold.storage.records import (
    Record,
    checking,
    decode,
    digest_of,
    encode,
)
from sigfold.storage.run_directory import MODEL, RunDirectory
from sigfold.storage.store import Location, open_store
from sigfold.storage.upgrades import MODEL_UPGRADES
from sigfold.validation.outcome import (
    Bands,
    CensoredTime,
    Classes,
    Kind,
    Number,
    Outcome,
    outcome_type,
)


class Predicted(PlainData):
    """What the model predicts."""

    column: str
    kind: Kind
    classes: list[str]  # Of two, the second is the positive.
    pools: dict[str, str]  # The class of each label in the training sheet.
    cuts: list[float]
    tolerance: float | None
    horizon: float | None

    @classmethod
    def of(cls, outcome: Outcome, column: str, pools: dict[str, str]) -> Self:
        return cls(
            column=column,
            kind=outcome.kind,
            classes=outcome.class_names,
            pools=pools,
            cuts=list(outcome.cuts) if isinstance(outcome, Bands) else [],
            tolerance=outcome.tolerance if isinstance(outcome, Number | Bands) else None,
            horizon=outcome.horizon if isinstance(outcome, CensoredTime) else None,
        )

    @property
    def is_censored(self) -> bool:
        return outcome_type(self.kind) in (CensoredTime, Bands)

    def for_samples(self, values: Floats, event: Floats) -> Outcome:
        """From their classes' positions, numbers or times. Only times read `event`."""
        if self.is_censored:
            times = CensoredTime(values, event, self.horizon)
            return times.in_bands(self.cuts, self.tolerance) if self.cuts else times
        return Classes.of(values, self.classes) if self.classes else Number(values, self.tolerance)

    def for_no_samples(self) -> Outcome:
        """For what depends on the kind of outcome alone, such as the columns of predictions."""
        return self.for_samples(np.empty(0), np.empty(0))


class Training(PlainData):
    """Enough of the training samples to judge new ones by."""

    model_config = ConfigDict(populate_by_name=True)

    samples: list[str]
    outcome: list[float]
    mean: float  # Of a number; for bands, of the times in the first.
    inputs: dict[str, Column]  # What the predictor reads, in its order.
    # Scaled values by which these samples are recognised.
    marker_genes: dict[str, Column] = Field(alias="witnesses")

    def markers_among(self, genes: list[str]) -> tuple[list[int], Floats]:
        """Their places in `genes`, and their values (n_markers, n_samples)."""
        places = [k for k, gene in enumerate(genes) if gene in self.marker_genes]
        return places, np.array([self.marker_genes[genes[k]] for k in places], float)


class LockedModel(PlainData):
    """Genes go through `scaling` and `steps`, then with the variables to `predictor`."""

    method: str
    settings: dict[str, Any]
    outcome: Predicted
    panel: list[str]
    variables: list[Variable]  # The inputs that come from the sample sheet.
    scaling: list[Scaling]
    steps: list[FrozenStep]
    predictor: Record
    calibration: Calibration | None
    genes: list[str]  # All that the assay must measure.
    recipe: Record
    training: Training

    _content: bytes | None = None  # Of the file that it was read from.

    @classmethod
    def read(cls, run_or_file: Location) -> Self:
        store = open_store(run_or_file)
        folder, _, name = store.location.rpartition("/")
        parent = open_store(folder or "/")
        if parent.local_path(name) and (content := parent.read(name)) is not None:
            return cls.decoded(content, run_or_file).checked(run_or_file)
        if not store.names():
            raise InputError(
                f"{run_or_file} does not exist, or is empty. Name a run's folder, or its {MODEL}."
            )
        place = f"{run_or_file}/{MODEL}"
        return cls.decoded(RunDirectory(run_or_file).read_finished(MODEL), place).checked(place)

    @classmethod
    def decoded(cls, content: bytes, place: object) -> Self:
        with checking(place, "model"):
            model = cls(**decode(content, place, MODEL_UPGRADES))
        model._content = content
        return model

    def encoded(self) -> bytes:
        record = self.model_dump(mode="json", by_alias=True)
        return encode(record, upgrades=MODEL_UPGRADES)

    def checked(self, place: object) -> Self:
        """That it can predict, which takes its method to be installed."""
        with checking(place, "model"):
            self.fitted.predict(self.training_inputs[:1])
        return self

    @property
    def sha256(self) -> str:
        """Of model.json, as its run wrote it."""
        return digest_of(self._content or self.encoded())

    @cached_property
    def fitted(self) -> Predictor:
        return Predictor.of(self.predictor, packages_behind(method_named(self.method)))

    @cached_property
    def training_inputs(self) -> Floats:
        """(n_samples, n_inputs)"""
        by_input = np.array(list(self.training.inputs.values()), float)
        return by_input.reshape(-1, len(self.training.samples)).T

    @property
    def trained_scale(self) -> Scale:
        return scale_before(self.scaling)

    @property
    def whole_array_step(self) -> Step | None:
        return next((each.step for each in self.steps if each.step.needs_every_gene), None)

    @property
    def panel_genes(self) -> list[str]:
        variables = {variable.name for variable in self.variables}
        return [name for name in self.panel if name not in variables]
