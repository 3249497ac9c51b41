"""Model files: a zip of one JSON header and NumPy arrays. Opening one never runs code."""

import json
import os
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import field, fields, is_dataclass
from typing import Any, cast

import numpy as np
from numpy.lib.format import read_array, write_array
from numpy.typing import NDArray

from crfrepair.atomic_file import atomic_write
from crfrepair.errors import ModelError

MAX_BYTES = 1 << 30
Arrays = Mapping[str, NDArray[Any]]
_CORRUPTION_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    ValueError,
    TypeError,
    RuntimeError,
    MemoryError,
)


def write_archive(
    path: str | os.PathLike[str], kind: str, version: int, header: Mapping[str, Any], arrays: Arrays
) -> None:
    """Write an archive atomically and reproducibly. It is not compressed, so that it loads quickly."""
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        text = json.dumps({"format": kind, "version": version, **header}, indent=1)
        archive.writestr(zipfile.ZipInfo("header.json"), text)
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as member:
                write_array(member, np.asarray(array), allow_pickle=False)


def read_archive(path: str | os.PathLike[str], kind: str, version: int) -> tuple[dict[str, Any], Arrays]:
    """Return the header and arrays of an archive of format `kind`, up to `version`. Raises ModelError."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise ModelError(f"{path}: a model may unpack to at most 1 GiB")
            header = dict(json.loads(archive.read("header.json")))
            if header["format"] != kind:
                raise ModelError(f"{path}: holds a {header['format']}, not a {kind}")
            if header["version"] > version:
                versions = f"format version {header['version']}, and this one reads up to {version}"
                raise ModelError(f"{path}: made by a later crfrepair ({versions}); upgrade to use it")
            names = (name for name in archive.namelist() if name.endswith(".npy"))
            return header, {name[:-4]: read_array(archive.open(name), allow_pickle=False) for name in names}
    except OSError as error:
        raise ModelError(f"{path}: cannot read the model: {error.strerror or error}") from None
    except _CORRUPTION_ERRORS:
        raise ModelError(f"{path}: not a {kind}, or truncated or damaged") from None


def stored_as(array_name: str) -> Any:
    """Declare a dataclass field and its name in model files, which must never change."""
    return field(metadata={"array_name": array_name})


def serialize_arrays(prefix: str, component: Any) -> Arrays:
    """Flatten a dataclass of `stored_as` fields, and those nested in it, to arrays named `prefix.name`."""
    if not is_dataclass(component):
        return {prefix: component}
    arrays: dict[str, NDArray[Any]] = {}
    for member in fields(component):
        arrays |= serialize_arrays(
            f"{prefix}.{member.metadata['array_name']}", getattr(component, member.name)
        )
    return arrays


def deserialize_arrays[T](arrays: Arrays, prefix: str, component_type: type[T]) -> T:
    """Invert `serialize_arrays`. Raises KeyError if an array is missing."""
    values: dict[str, Any] = {}
    for member in fields(cast(Any, component_type)):
        name = f"{prefix}.{member.metadata['array_name']}"
        if is_dataclass(member.type):
            values[member.name] = deserialize_arrays(arrays, name, cast(Any, member.type))
        else:
            values[member.name] = arrays[name].item() if member.type in (int, float) else arrays[name]
    return component_type(**values)
