"""What a partition costs, and why."""

import functools
import html
import json
from pathlib import Path
from typing import Any

from shardwright import _files, _native

_WIDTH, _NARROWEST = 100, 40


class Report:
    """The report of `explain`. It prints as text, and a notebook shows its page.

    `report["bytes_per_device"]` is a field of the command's JSON.
    """

    def __init__(self, native: _native.Report) -> None:
        self._native = native

    @functools.cached_property
    def data(self) -> dict[str, Any]:
        """What `shardwright explain --format json` prints."""
        data: dict[str, Any] = json.loads(self._native.json())
        return data

    def text(self, *, width: int = _WIDTH, full: bool = False) -> str:
        """The text. Long lists are shortened unless it is `full`."""
        return self._native.text(max(width, _NARROWEST), full)

    def html(self) -> str:
        """A page that needs no other file."""
        return self._native.html()

    def save(self, path: _files.StrPath) -> None:
        """Writes the page, the JSON or the text, by the extension of `path`."""
        forms = {".html": self.html, ".json": self._native.json}
        _files.write(path, forms.get(Path(path).suffix.lower(), self.text)())

    def __getitem__(self, field: str) -> Any:
        return self.data[field]

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and script away from the notebook's.
        style = "width: 100%; height: 44rem; border: 0"
        return (
            f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(self.html())}"></iframe>'
        )
