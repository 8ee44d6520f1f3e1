"""What callers may pass to the codec, and the checks of it."""

from os import PathLike
from pathlib import Path

from ..models.model import Model, load_model
from .text import from_text, is_text

ModelOrPath = Model | str | PathLike[str] | None
StreamData = bytes | bytearray | memoryview | str | PathLike[str]

SIZES = range(16, 4097)


def check_size(size: int) -> None:
    if size not in SIZES:
        raise ValueError(f"the size must be from {SIZES[0]} to {SIZES[-1]} pixels, not {size}")


def check_bytes(data: object) -> bytes:
    try:
        return memoryview(data).tobytes()  # type: ignore[arg-type]
    except TypeError:
        raise ValueError(f"expected a stream's bytes, not {type(data).__name__}") from None


def own_model(model: ModelOrPath) -> Model | None:
    if model is None or isinstance(model, Model):
        return model
    if not isinstance(model, str | PathLike):
        raise ValueError(f"the model must come from load_model, or be its file's path, not {type(model).__name__}")
    try:
        return load_model(model)
    except OSError as error:
        raise ValueError(f"{model}: {error.strerror}") from None


def stream_bytes(data: StreamData) -> bytes:
    """The bytes themselves, their Base64, or a file of either. A string is a path only if it ends in `.face`."""
    if isinstance(data, PathLike) or (isinstance(data, str) and data.endswith(".face")):
        try:
            contents = Path(data).read_bytes()
        except OSError as error:
            raise ValueError(f"{data}: {error.strerror}") from None
        return from_text(contents) if is_text(contents) else contents
    return from_text(data) if isinstance(data, str) else check_bytes(data)
