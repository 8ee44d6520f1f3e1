"""Finding the photos or clips in a folder. Names only choose the files: their contents say what they are."""

from collections.abc import Collection
from pathlib import Path

PHOTO_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".avif", ".heic", ".heif", ".hif", ".jp2", ".j2k", ".jpf"}
    | {".jxl", ".tif", ".tiff", ".bmp", ".gif", ".ppm", ".pgm", ".pnm", ".qoi"}
)
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".flv", ".3gp", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts"}
    | {".y4m", ".mjpeg", ".mjpg", ".h264", ".gif"}
)


def files_in(folder: Path, suffixes: Collection[str] | None = None) -> list[Path]:
    """The files in a folder and below it, in order, without hidden ones."""
    return sorted(
        path
        for path in folder.rglob("*")
        if (suffixes is None or path.suffix.lower() in suffixes)
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and path.is_file()
    )
