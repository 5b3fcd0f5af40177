"""The seal that ties predictions to the model and the data that they came from."""

import re
from pathlib import Path
from typing import Any, Self

from sigfold.arrays import with_nulls
from sigfold.errors import InputError
from sigfold.model.calling import Calls
from sigfold.model.locked import LockedModel, Predicted, Training
from sigfold.plain import Column, PlainData
from sigfold.storage.dataset import Dataset
from sigfold.storage.records import checking, decode, digest_of, encode, encode_csv, read_record
from sigfold.storage.store import open_store

SUFFIX = ".seal.json"
SEAL_CONTENT = "seal_content"  # Among the `attrs` of a table of predictions.
_HASH_LINE = re.compile(rb'^  "sha256": "[0-9a-f]*",\r?\n', re.MULTILINE)


class Seal(PlainData):
    """It holds all that `evaluate` needs of the model, but no label of a new sample."""

    # Of the seal's file, less this line. Lodge it with someone else before unblinding, to prove
    # that nothing changed.
    sha256: str = ""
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
        seal = cls(
            model_sha256=model.sha256,
            data_sha256=dataset.values_hash,
            predictions_sha256=digest_of(encode_csv(calls.table)),
            method=model.method,
            settings=model.settings,
            outcome=model.outcome,
            is_standardised=is_standardised,
            in_training=calls.in_training,
            inputs=dict(zip(model.training.inputs, with_nulls(calls.inputs.T), strict=True)),
            training=model.training.model_copy(update={"marker_genes": {}}),
        )
        return seal.model_copy(update={"sha256": _hash_of(seal.encoded())})

    @classmethod
    def verified(cls, content: bytes, predictions: bytes, place: object) -> Self | None:
        """From its file's content. None if that, or the predictions' CSV, has been changed."""
        with checking(place, "seal"):
            seal = cls(**decode(content, place))
        found = _hash_of(content), digest_of(predictions)
        return seal if found == (seal.sha256, seal.predictions_sha256) else None

    @classmethod
    def beside(cls, predictions: Path) -> Self | None:
        """The file's seal, checked. None if it has none."""
        folder = open_store(predictions.parent)
        if (content := folder.read(predictions.name + SUFFIX)) is None:
            return None
        seal = cls.verified(content, folder.read(predictions.name) or b"", f"{predictions}{SUFFIX}")
        if seal is None:
            raise InputError(
                f"{predictions} or its seal was changed after sealing, so this would not be a "
                "blind test. Saving it from a spreadsheet is enough to change it. Restore it, or "
                "run `sigfold predict` again."
            )
        return seal

    def encoded(self) -> bytes:
        return encode(self.model_dump(mode="json", by_alias=True))

    def write(self, calls: Calls, path: Path) -> None:
        """Only a file that is still as an earlier seal left it is ever replaced."""
        folder, content = open_store(path.parent), encode_csv(calls.table)
        if (existing := folder.read(path.name)) and existing != content:
            earlier = read_record(folder, path.name + SUFFIX) or {}
            if digest_of(existing) != earlier.get("predictions_sha256"):
                raise InputError(
                    f"{path} already holds something other than untouched predictions, and is "
                    "never overwritten. Give --out a new name."
                )
        folder.replace(path.name, content)
        folder.replace(path.name + SUFFIX, self.encoded())


def _hash_of(content: bytes) -> str:
    return digest_of(_HASH_LINE.sub(b"", content.rstrip() + b"\n", count=1))
