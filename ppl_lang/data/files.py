"""The text of an input file, and the limits on its size."""

import zipfile
from pathlib import Path

from ppl_lang.data.errors import InputError

MAX_LANGUAGES = 5_000
MAX_CELLS = 500_000_000
MAX_BYTES = 4 * MAX_CELLS


def read_text(path: str | Path | zipfile.Path, size: int | None = None) -> str:
    """Bytes that are not UTF-8 pass through, so that they matter only inside a name."""
    file = Path(path) if isinstance(path, str) else path
    try:
        if (file.stat().st_size if isinstance(file, Path) else size or 0) > MAX_BYTES:
            raise InputError(f"the file is larger than the limit of {MAX_BYTES:,} bytes")
        text = file.read_text(encoding="utf-8-sig", errors="surrogateescape")
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror})") from None
    if "\0" in text:
        raise InputError("this is not UTF-8 text; save it as UTF-8 (in a spreadsheet, 'CSV UTF-8')")
    if not text.strip():
        raise InputError("the file is empty")
    return text


def check_size(languages: int, characters: int) -> None:
    if languages > MAX_LANGUAGES:
        raise InputError(f"{languages:,} languages are more than the limit of {MAX_LANGUAGES:,}")
    if max(languages, 1) * characters > MAX_CELLS:
        raise InputError(
            f"{languages:,} languages by {characters:,} characters are more than the limit of "
            f"{MAX_CELLS:,} cells"
        )
