"""The seal that ties a file of predictions to the model and the data that it came from."""

import hashlib
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError

from sigfold.arrays import with_nulls
from sigfold.errors import InputError
from sigfold.model.calling import Calls
from sigfold.model.locked import Column, LockedModel, Predicted, Training
from sigfold.plain import PlainData
from sigfold.storage.dataset import Dataset
from sigfold.storage.records import DamagedFileError, encode, read_record
from sigfold.storage.spreadsheet import encode_csv
from sigfold.storage.store import Store, open_store

SUFFIX = ".seal.json"


class Seal(PlainData):
    """It holds all that `evaluate` needs of the model, but no label of a new sample."""

    model_sha256: str
    data_sha256: str
    predictions_sha256: str
    method: str
    settings: dict[str, Any]
    outcome: Predicted
    is_standardised: bool
    in_training: dict[str, str]
    inputs: dict[str, Column]
    training: Training

    @classmethod
    def of(cls, model: LockedModel, dataset: Dataset, calls: Calls, is_standardised: bool) -> Self:
        columns = with_nulls(calls.inputs.T)
        return cls(
            model_sha256=model.sha256,
            data_sha256=dataset.values_hash,
            predictions_sha256=_digest(encode_csv(calls.table)),
            method=model.method,
            settings=model.settings,
            outcome=model.outcome,
            is_standardised=is_standardised,
            in_training=calls.in_training,
            inputs=dict(zip(model.training.inputs, columns, strict=True)),
            training=model.training.model_copy(update={"witnesses": {}}),
        )

    @classmethod
    def beside(cls, predictions: Path) -> Self | None:
        """The file's seal, checked. None if it has none."""
        folder, key = open_store(predictions.parent), predictions.name + SUFFIX
        record = read_record(folder, key)
        if record is None:
            return None
        try:
            digest, seal = record.pop("sha256"), cls(**record)
        except (ValidationError, KeyError) as error:
            raise DamagedFileError(f"{predictions}{SUFFIX}", "it is not a whole seal") from error
        if (
            digest != seal.sha256
            or _digest(folder.read(predictions.name) or b"") != seal.predictions_sha256
        ):
            raise InputError(
                f"{predictions} or its seal was changed after sealing, so this would not be a "
                "blind test. Saving it from a spreadsheet is enough to change it. Restore it, or "
                "run `sigfold predict` again."
            )
        return seal

    @property
    def sha256(self) -> str:
        """Lodge this with someone else before unblinding, to prove that nothing changed."""
        return hashlib.sha256(encode(self.model_dump(mode="json"))).hexdigest()

    def write(self, calls: Calls, path: Path) -> None:
        """Only a file that is still as an earlier seal left it is ever replaced."""
        folder, content = open_store(path.parent), encode_csv(calls.table)
        existing = folder.read(path.name)
        if existing and existing != content and _digest(existing) != _sealed_digest(folder, path):
            raise InputError(
                f"{path} already holds something other than untouched predictions, and is never "
                "overwritten. Give --out a new name."
            )
        folder.replace(path.name, content)
        folder.replace(
            path.name + SUFFIX, encode({"sha256": self.sha256, **self.model_dump(mode="json")})
        )


def _sealed_digest(folder: Store, predictions: Path) -> str | None:
    return (read_record(folder, predictions.name + SUFFIX) or {}).get("predictions_sha256")


def _digest(content: bytes) -> str:
    """Line ends don't count, since version control and mail may change them."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()
