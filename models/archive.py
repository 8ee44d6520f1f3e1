"""The model file: named arrays in one zstandard frame, and nested dataclasses to and from such names."""

import json
import math
from collections.abc import Mapping
from dataclasses import MISSING, Field, fields, is_dataclass
from typing import Any, BinaryIO, TypeVar, get_args, get_origin, get_type_hints

import numpy as np
import zstandard

from .arrays import Array

Whole = TypeVar("Whole")

MAGIC = b"FWMODEL"
VERSION = 1
TYPES = ("|b1", "|i1", "|u1", "<i2", "<u2", "<i4", "<u4", "<i8", "<f2", "<f4", "<f8")
MAX_DIRECTORY_BYTES = 1 << 20
MAX_BYTES = 1 << 30  # unpacked
MAX_DIMENSIONS = 6
DAMAGED = "the model file is damaged or cut short"


def archive_bytes(arrays: Mapping[str, Array]) -> bytes:
    if sum(array.nbytes for array in arrays.values()) > MAX_BYTES:
        raise ValueError(f"the model is larger than the limit of {MAX_BYTES >> 20} MiB")
    directory = json.dumps({name: [array.dtype.str, array.shape] for name, array in arrays.items()}).encode()
    # Modes are noise to a search for repeats, and chance matches only spoil their entropy coding.
    options = zstandard.ZstdCompressionParameters.from_level(1, min_match=7, hash_log=6, write_checksum=True)
    packer = zstandard.ZstdCompressor(compression_params=options).compressobj()
    parts = [len(directory).to_bytes(4, "little"), directory, *(array.tobytes() for array in arrays.values())]
    return b"".join([MAGIC, bytes([VERSION]), *map(packer.compress, parts), packer.flush()])


def read_archive(file: BinaryIO) -> dict[str, Array]:
    start = file.read(len(MAGIC) + 1)
    if start[:-1] != MAGIC:
        raise ValueError("not a facewire model file")
    if start[-1] != VERSION:
        raise ValueError(f"the model file has format {start[-1]}: upgrade facewire to read it")
    source = zstandard.ZstdDecompressor().stream_reader(file, closefd=False)

    def read(shape: list[int], kind: str) -> Array:
        array = np.empty(shape, kind)
        if array.size and source.readinto(array.reshape(-1).view(np.uint8)) != array.nbytes:
            raise ValueError(DAMAGED)
        return array

    try:
        length = int(read([], "<u4"))
        if length > MAX_DIRECTORY_BYTES:
            raise ValueError(DAMAGED)
        arrays = {
            name: read(shape, kind) for name, (kind, shape) in _directory(read([length], "|u1").tobytes()).items()
        }
        if source.read(1):  # this also reaches the frame's checksum
            raise ValueError(DAMAGED)
    except zstandard.ZstdError:
        raise ValueError(DAMAGED) from None
    return arrays


def flatten(whole: Any, prefix: str = "") -> dict[str, Array]:
    """The arrays of nested dataclasses and mappings, under names such as `face/canvas/gains`."""
    if whole is None:
        return {}
    if is_dataclass(whole):
        whole = {_stored_name(part): getattr(whole, part.name) for part in fields(whole) if part.init}
    if isinstance(whole, Mapping):
        return {name: array for key, part in whole.items() for name, array in flatten(part, f"{prefix}{key}/").items()}
    return {prefix[:-1]: np.asarray(whole, order="C")}


def unflatten(kind: type[Whole], arrays: Mapping[str, Array], prefix: str = "") -> Whole:
    hints, parts = get_type_hints(kind), dict[str, Any]()
    for part in fields(kind):  # type: ignore[arg-type]
        name, hint = prefix + _stored_name(part), hints[part.name]
        nested = next((option for option in (hint, *get_args(hint)) if is_dataclass(option)), None)
        below = {key.removeprefix(name + "/"): array for key, array in arrays.items() if key.startswith(name + "/")}
        if isinstance(nested, type) and below:
            parts[part.name] = unflatten(nested, arrays, name + "/")
        elif get_origin(hint) is Mapping:
            parts[part.name] = below
        elif part.init and not nested and name in arrays:
            parts[part.name] = bool(arrays[name].any()) if hint is bool else arrays[name]
        elif part.default is MISSING:
            raise ValueError(f"the model file lacks {name}")
    return kind(**parts)


def _stored_name(part: Field[Any]) -> str:
    return str(part.metadata.get("stored as", part.name))


def _directory(text: bytes) -> dict[str, tuple[str, list[int]]]:
    try:
        entries = {name: (kind, list(shape)) for name, (kind, shape) in json.loads(text).items()}
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise ValueError(DAMAGED) from None
    for kind, shape in entries.values():
        if (
            kind not in TYPES
            or len(shape) > MAX_DIMENSIONS
            or not all(type(n) is int and 0 <= n <= MAX_BYTES for n in shape)
        ):
            raise ValueError(DAMAGED)
    if sum(math.prod(n or 1 for n in shape) * np.dtype(kind).itemsize for kind, shape in entries.values()) > MAX_BYTES:
        raise ValueError(f"the model is larger than the limit of {MAX_BYTES >> 20} MiB")
    return entries
