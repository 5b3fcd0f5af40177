"""model.json: a fitted panel with every constant."""

import hashlib
from functools import cached_property
from typing import Any, Self

import numpy as np
from pydantic import ValidationError

from sigfold.arrays import Floats
from sigfold.data.variables import Variable
from sigfold.errors import InputError
from sigfold.jobs.job import Job
from sigfold.methods.base import Predictor
from sigfold.methods.registry import METHODS, method_named
from sigfold.plain import PlainData
from sigfold.preprocessing.scaling import Calibrator, Scaling
from sigfold.preprocessing.step import Step
from sigfold.preprocessing.steps import FrozenStep
from sigfold.readers.recipe import narrow
from sigfold.stats.calibration import Calibration
from sigfold.storage.records import DamagedFileError, Record, encode, read_record
from sigfold.storage.run_directory import MODEL, RunDirectory
from sigfold.storage.store import Location, open_store
from sigfold.storage.upgrades import MODEL_UPGRADES
from sigfold.validation.outcome import Kind

Column = list[float | None]


class Predicted(PlainData):
    """What the model predicts."""

    column: str
    kind: Kind
    classes: list[str]  # Of two, the second is the positive.
    pools: dict[str, str]  # The class of each label in the training sheet.
    cuts: list[float]
    tolerance: float | None
    horizon: float | None


class Training(PlainData):
    """Enough of the training samples to judge new ones by."""

    samples: list[str]
    outcome: list[float]
    mean: float  # Of a number; for bands, of the times in the first.
    inputs: dict[str, Column]  # What the predictor reads, in its order.
    witnesses: dict[str, Column]  # Scaled values by which these samples are recognised.

    def witnesses_among(self, genes: list[str]) -> tuple[list[int], Floats]:
        """Their places in `genes`, and their values (n_witnesses, n_samples)."""
        places = [k for k, gene in enumerate(genes) if gene in self.witnesses]
        return places, np.array([self.witnesses[genes[k]] for k in places], float)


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

    @classmethod
    def of_run(cls, job: Job, final: Record, calibration: Calibration | None) -> Self:
        procedure = job.procedure
        outcome, preprocessing = procedure.outcome, procedure.preprocessing
        read = {*final["assay"], *final["witnesses"]}
        numbers = outcome.values if outcome.time is None else outcome.time[outcome.values == 0]
        return cls(
            method=procedure.method,
            settings=procedure.settings,
            outcome=Predicted(
                column=job.spec.outcome,
                kind=outcome.kind,
                classes=procedure.classes,
                pools=job.pools,
                cuts=outcome.cuts,
                tolerance=outcome.tolerance,
                horizon=outcome.horizon,
            ),
            panel=final["panel"],
            variables=procedure.covariates
            + [each for each in procedure.candidates if each.name in final["panel"]],
            scaling=[
                Calibrator(values={gene: v for gene, v in step.values.items() if gene in read})
                if isinstance(step, Calibrator)
                else step
                for step in preprocessing.scaling
            ],
            steps=final["steps"],
            predictor=final["predictor"],
            calibration=calibration,
            genes=final["assay"],
            recipe=narrow(job.recipe, final["assay"]),
            training=Training(
                samples=job.sample_ids,
                outcome=outcome.values.tolist(),
                mean=numbers.mean(),
                inputs=final["inputs"],
                witnesses=final["witnesses"],
            ),
        )

    @classmethod
    def read(cls, run_or_file: Location) -> Self:
        store = open_store(run_or_file)
        folder, _, name = store.location.rpartition("/")
        parent = open_store(folder or "/")
        record = read_record(parent, name, MODEL_UPGRADES) if parent.local_path(name) else None
        if record is not None:
            return cls.of(record, run_or_file)
        if not store.names():
            raise InputError(
                f"{run_or_file} does not exist, or is empty. Name a run's folder, or its {MODEL}."
            )
        return cls.of(RunDirectory(run_or_file).read_finished(MODEL), f"{run_or_file}/{MODEL}")

    @classmethod
    def of(cls, record: Record, place: object) -> Self:
        try:
            model = cls(**record)
            model.fitted.predict(model.training_inputs[:1])
        except InputError:
            raise
        except (ValidationError, KeyError, ValueError, IndexError) as error:
            raise DamagedFileError(place, "it is not a whole model") from error
        return model

    @cached_property
    def fitted(self) -> Predictor:
        if self.method in METHODS:
            method_named(self.method)  # Imports its types of predictor.
        return Predictor.of(self.predictor)

    @cached_property
    def training_inputs(self) -> Floats:
        """(n_samples, n_inputs)"""
        by_input = np.array(list(self.training.inputs.values()), float)
        return by_input.reshape(-1, len(self.training.samples)).T

    @property
    def whole_array_step(self) -> Step | None:
        return next((each.step for each in self.steps if each.step.needs_every_gene), None)

    @property
    def panel_genes(self) -> list[str]:
        variables = {variable.name for variable in self.variables}
        return [name for name in self.panel if name not in variables]

    @cached_property
    def sha256(self) -> str:
        """That of model.json as a run writes it."""
        return hashlib.sha256(encode(self.model_dump(mode="json"))).hexdigest()
