"""What the functions return. It is plain data, so it can be pickled."""

from __future__ import annotations

import contextlib
import html
import json
from typing import TYPE_CHECKING, Any, Callable

from ._library import Error

if TYPE_CHECKING:
    import pandas

Row = dict[str, Any]
MAIN_LISTS = ("runs", "pairs", "fits", "candidates", "points", "ranks", "gpus", "messages")


class Fields(dict[str, Any]):
    """An object of the JSON, whose keys are attributes too."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"there is no {name!r}, only {', '.join(self)}") from None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]


def nested_tables(data: Row) -> dict[str, list[Row]]:
    """The lists inside each GPU or pair, with a column that says which."""
    tables: dict[str, list[Row]] = {}
    for gpu in data.get("gpus", ()):
        if "sites" in gpu:
            sites = ({"gpu": gpu["gpu"], **site} for site in gpu["sites"])
            tables.setdefault("sites", []).extend(sites)
        for role, usage in (gpu.get("roles") or {}).items():
            tables.setdefault("roles", []).append({"gpu": gpu["gpu"], "role": role, **usage})
    for pair in data.get("pairs", ()):
        where = {"workload": pair["workload"], "gpu": pair["new"]["gpu"]}
        where["policy"] = pair["new"]["policy"]
        tables.setdefault("sites", []).extend({**where, **site} for site in pair["sites"])
        tables.setdefault("runs", []).extend({"side": s, **pair[s]} for s in ("base", "new"))
    return tables


class Result:
    """The keys of the command's JSON are its attributes, and it prints as the command does."""

    def __init__(self, json_text: str, text: str, page: str, timeline: list[Row]) -> None:
        self._json = json_text
        self._text = text
        self._page = page
        self._timeline = timeline
        self._fields = json.loads(json_text, object_pairs_hook=Fields)
        self._draw: Callable[[], str] | None = None  # a fuller page, which takes more replays

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_draw": None}

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # as while it is being unpickled
            raise AttributeError(name)
        return getattr(self._fields, name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._fields]

    def __repr__(self) -> str:
        return self._text.rstrip("\n")

    def to_dict(self) -> dict[str, Any]:
        return dict(json.loads(self._json))

    def to_html(self) -> str:
        """One page that works offline."""
        if self._draw:
            with contextlib.suppress(Error):  # the files have changed since
                self._page = self._draw()
            self._draw = None
        return self._page

    def _repr_html_(self) -> str:
        page = html.escape(self.to_html())
        # A frame keeps the page's style and scripts apart from the notebook's.
        return (
            f'<iframe title="vramsim" sandbox="allow-scripts" srcdoc="{page}" '
            'style="width: 100%; height: 720px; border: 0; resize: vertical"></iframe>'
        )

    def to_pandas(self, table: str | None = None) -> pandas.DataFrame:
        """A row for each item of the main list, or of "runs", "sites", "roles" or "timeline"."""
        import pandas

        data = self.to_dict()
        tables = {key: data[key] for key in MAIN_LISTS if data.get(key)}
        tables.update(nested_tables(data))
        if self._timeline:
            tables["timeline"] = self._timeline
        if table is not None and table not in tables:
            raise Error(f"this result has no table {table!r}, only {', '.join(tables)}")
        return pandas.json_normalize(tables[table] if table else next(iter(tables.values()), []))
