"""A store in an S3 bucket. Keys and the endpoint come from the usual `AWS_*` variables."""

import os
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cache, cached_property
from pathlib import Path
from typing import BinaryIO, Literal

import obstore.store
from obstore.exceptions import BaseError, PermissionDeniedError, UnauthenticatedError

from sigfold.errors import InputError, RunError

_BUCKET = re.compile(r"[a-zA-Z0-9][\w.-]*")
_MISTAKES = {"AccessDenied", "InvalidAccessKeyId", "NoSuchBucket", "SignatureDoesNotMatch"}
_SOURCES_OF_KEYS = (
    "AWS_ACCESS_KEY_ID",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
)


class S3Store:
    def __init__(self, path: str) -> None:
        """`path` is what follows `s3://`."""
        self._bucket, *self._folders = [part for part in path.split("/") if part] or [""]
        if not _BUCKET.fullmatch(self._bucket) or {".", ".."} & set(self._folders):
            raise InputError(
                "Write a place in S3 as s3://BUCKET/FOLDER. Keys go in AWS_ACCESS_KEY_ID and "
                "AWS_SECRET_ACCESS_KEY, and a server other than Amazon's in AWS_ENDPOINT_URL."
            )

    @property
    def location(self) -> str:
        return "s3://" + "/".join([self._bucket, *self._folders])

    def at(self, folder: str) -> "S3Store":
        return S3Store(f"{self._bucket}/{self._path(folder)}")

    def names(self) -> list[str]:
        prefix = "/".join(self._folders)
        with self._client() as client:
            listed = client.list_with_delimiter(prefix or None)
        paths = {*listed["common_prefixes"], *(file["path"] for file in listed["objects"])}
        # Consoles mark a folder with an empty object of the folder's own name.
        return [path.rpartition("/")[2] for path in paths - {prefix}]

    def read(self, key: str) -> bytes | None:
        with self._client() as client, suppress(FileNotFoundError):
            return bytes(client.get(self._path(key)).bytes())
        return None

    def local_path(self, key: str) -> Path | None:
        """A copy, which lasts as long as this object."""
        copy = Path(self._copies.name, key)
        copy.parent.mkdir(parents=True, exist_ok=True)
        with self._client() as client, suppress(FileNotFoundError), copy.open("wb") as file:
            file.writelines(client.get(self._path(key)).stream())
            return copy
        return None

    def create(self, key: str, content: bytes | Callable[[BinaryIO], object]) -> bool:
        with self._client() as client:
            try:
                self._put(client, key, content, "create")
            except BaseError as refusal:
                # Servers word a lost race in different ways, so look whether there is a winner.
                with suppress(FileNotFoundError):
                    client.head(self._path(key))
                    return False
                raise refusal
        return True

    def replace(self, key: str, content: bytes | Callable[[BinaryIO], object]) -> None:
        with self._client() as client:
            self._put(client, key, content, "overwrite")

    def delete(self, key: str) -> None:
        with self._client() as client, suppress(FileNotFoundError):
            client.delete(self._path(key))

    @cached_property
    def _copies(self) -> "tempfile.TemporaryDirectory[str]":
        return tempfile.TemporaryDirectory(prefix="sigfold-")

    def _path(self, key: str) -> str:
        return "/".join([*self._folders, key])

    def _put(
        self,
        client: obstore.store.S3Store,
        key: str,
        content: bytes | Callable[[BinaryIO], object],
        mode: Literal["create", "overwrite"],
    ) -> None:
        if isinstance(content, bytes):
            client.put(self._path(key), content, mode=mode)
            return
        with tempfile.NamedTemporaryFile(prefix="sigfold-") as draft:
            with Path(draft.name).open("wb") as file:
                content(file)
            client.put(self._path(key), Path(draft.name), mode=mode)

    @contextmanager
    def _client(self) -> Iterator[obstore.store.S3Store]:
        settings = frozenset(item for item in os.environ.items() if item[0].startswith("AWS_"))
        try:
            yield _connect(self._bucket, settings)
        except (BaseError, OSError) as error:
            # Only the code of a server's answer is shown: the rest can quote a session token.
            code = re.search(r"<Code>(\w+)</Code>", str(error))
            cause = code[1] if code else re.split(r"[<\n]", str(error))[0]
            is_refusal = isinstance(
                error, PermissionDeniedError | UnauthenticatedError | FileNotFoundError
            )
            raise (InputError if is_refusal or cause in _MISTAKES else RunError)(
                f"{self.location} cannot be used: {cause}. Check that the bucket exists, and "
                "AWS_ENDPOINT_URL, AWS_REGION, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
            ) from None


@cache
def _connect(bucket: str, settings: frozenset[tuple[str, str]]) -> obstore.store.S3Store:
    """One pool of connections a bucket. obstore reads the settings from the environment itself."""
    variables = dict(settings)
    has_keys = any(variables.get(name) for name in _SOURCES_OF_KEYS)
    endpoint = variables.get("AWS_ENDPOINT_URL") or variables.get("AWS_ENDPOINT", "")
    may_ask_instance = variables.get("AWS_EC2_METADATA_DISABLED", "").lower() != "true"
    if not has_keys and not may_ask_instance:
        raise InputError(
            f"There are no keys for s3://{bucket}. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        )
    return obstore.store.S3Store(
        bucket,
        client_options={"allow_http": endpoint.startswith("http://"), "timeout": "10m"},
        retry_config={
            "max_retries": 10,
            "retry_timeout": timedelta(seconds=30),
            "backoff": {"max_backoff": timedelta(seconds=5)},
        },
    )
