"""Reading and writing text files."""

import os
import uuid
from pathlib import Path

StrPath = str | os.PathLike[str]


def read(path: StrPath) -> str:
    """The text of a file, without a byte order mark."""
    return Path(path).read_text(encoding="utf-8-sig")


def write(path: StrPath, text: str) -> None:
    """Replaces a file once all of `text` is written, so that several processes may save the same one."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        target.write_text(text, encoding="utf-8")
        return
    draft = target.with_name(f".shardwright-{uuid.uuid4().hex}")
    try:
        draft.write_text(text, encoding="utf-8")
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
