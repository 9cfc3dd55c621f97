"""Joins two tables by nearness. The engine finds the rows, and the tables' own library gathers their columns."""

import importlib
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import InputError
from ._search import knn
from ._tables import Table, is_of, is_table

Kept = str | Sequence[str] | None


@dataclass
class Lines:
    """The result's own columns, and which of their values are missing."""

    columns: dict[str, NDArray[Any]]
    unmatched: NDArray[np.bool_]

    def missing(self, name: str) -> NDArray[np.bool_]:
        return self.unmatched & (name != "obs")

    def is_one_for_each(self, obs_rows: int) -> bool:
        """Whether OBS's columns can be used as they are."""
        return len(self.unmatched) == obs_rows and bool(self.columns["rank"].max(initial=1) == 1)


@dataclass
class Side:
    role: str  # "obs" or "ref"
    table: Table
    kept: Kept

    def chosen(self, names: Sequence[object]) -> list[int]:
        """The places of the kept columns."""
        if isinstance(self.kept, str) and self.kept.lower() == "all":
            return list(range(len(names)))
        wanted, texts = self.kept.split(",") if isinstance(self.kept, str) else self.kept or [], list(map(str, names))
        if absent := [name for name in wanted if str(name) not in texts]:
            raise InputError(f"{self.role}_keep: there is no column '{absent[0]}', only {', '.join(texts)}")
        return [texts.index(str(name)) for name in wanted]


def lines_of(distances: NDArray[Any], indices: NDArray[Any], keep_unmatched: bool) -> Lines:
    has_line = indices >= 0
    has_line[:, 0] |= keep_unmatched
    obs, rank = np.divmod(np.flatnonzero(has_line), indices.shape[1])
    ref = indices[has_line]
    return Lines({"obs": obs, "rank": rank + 1, "ref": ref, "distance": distances[has_line]}, ref < 0)


def as_pyarrow(table: Table) -> Table:
    return importlib.import_module("pyarrow").table(
        table.to_arrow() if is_of(table, "geopandas", "GeoDataFrame") else table
    )


def cannot_be_missing(dtype: object) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "iub"


def join_in_pandas(lines: Lines, sides: list[Side]) -> Table:
    """An index of labels is kept as columns. Whole numbers get a nullable type where some may be missing."""
    pandas, some_missing = sys.modules["pandas"], lines.unmatched.any()
    columns = {
        name: pandas.Series(pandas.array(values) if some_missing and name in ("rank", "ref") else values, copy=False)
        for name, values in lines.columns.items()
    }
    for name in ("rank", "ref", "distance") if some_missing else ():
        columns[name] = columns[name].mask(lines.unmatched)
    for side in sides:
        table = side.table if is_of(side.table, "pandas", "DataFrame") else as_pyarrow(side.table).to_pandas()
        if table.index.name is not None or not table.index.equals(pandas.RangeIndex(len(table))):
            table = table.reset_index(allow_duplicates=True)
        fills = some_missing and side.role == "ref"
        for place in side.chosen(table.columns):
            column = table.iloc[:, place]
            if side.role == "obs" and lines.is_one_for_each(len(table)):
                columns[f"obs_{column.name}"] = column
                continue
            values = pandas.array(column.to_numpy()) if fills and cannot_be_missing(column.dtype) else column.array
            columns[f"{side.role}_{column.name}"] = values.take(lines.columns[side.role], allow_fill=bool(fills))
    joined, left = pandas.DataFrame(columns, copy=False), sides[0].table
    geometry = f"obs_{left.active_geometry_name}" if is_of(left, "geopandas", "GeoDataFrame") else None
    return (
        sys.modules["geopandas"].GeoDataFrame(joined, geometry=geometry, copy=False) if geometry in columns else joined
    )


def join_in_polars(lines: Lines, sides: list[Side]) -> Table:
    polars = sys.modules["polars"]
    columns = {
        name: polars.Series(values).scatter(np.flatnonzero(lines.missing(name)), None)
        for name, values in lines.columns.items()
    }
    for side in sides:
        table = polars.DataFrame(as_pyarrow(side.table) if is_of(side.table, "pandas", "DataFrame") else side.table)
        for place in side.chosen(table.columns):
            columns[f"{side.role}_{table.columns[place]}"] = table.to_series(place).gather(columns[side.role])
    return polars.DataFrame(columns)


def join_in_pyarrow(lines: Lines, sides: list[Side]) -> Table:
    pyarrow = importlib.import_module("pyarrow")
    own = {name: pyarrow.array(values, mask=lines.missing(name)) for name, values in lines.columns.items()}
    joined = pyarrow.table(own)
    # PyArrow cannot gather views, which are how Polars holds texts.
    without_views = [(pyarrow.string_view(), pyarrow.large_string()), (pyarrow.binary_view(), pyarrow.large_binary())]
    for side in sides:
        table = as_pyarrow(side.table)
        for place in side.chosen(table.column_names):
            field = table.field(place).with_name(f"{side.role}_{table.column_names[place]}").with_nullable(True)
            field = field.with_type(next((plain for view, plain in without_views if field.type == view), field.type))
            joined = joined.append_column(field, table.column(place).cast(field.type).take(own[side.role]))
    return joined


def in_memory(table: Table, role: str) -> Table:
    """A stream can be read only once, and a query may give its rows in another order the next time."""
    if not is_table(table) or getattr(table, "ndim", 2) == 1:
        raise InputError(f"{role}: join takes tables, not {type(table).__name__}; use knn for arrays and files")
    if is_of(table, "polars", "LazyFrame"):
        return table.collect()
    return table if is_of(table, "pandas", "DataFrame") or is_of(table, "polars", "DataFrame") else as_pyarrow(table)


def join(
    left: Table,
    right: Table,
    k: int = 1,
    metric: str = "l2",
    *,
    obs_keep: Kept = "all",
    ref_keep: Kept = "all",
    keep_unmatched: bool = False,
    **options: Any,
) -> Table:
    """A table of `left`'s library, with a line for each of the k nearest rows of `right` to each row of `left`.

    Its columns are obs, rank, ref and distance, and then those of both sides, as obs_NAME and ref_NAME. With
    `keep_unmatched`, a row with no neighbour gets a line too. The other options are those of `knn`.
    """
    for name in ("output", "dry_run", "obs_rows"):
        if options.get(name):
            raise InputError(f"join has no option {name}; use knn, or the table's own means")
    sides = [Side("obs", in_memory(left, "OBS"), obs_keep), Side("ref", in_memory(right, "REF"), ref_keep)]
    distances, indices = knn(sides[0].table, sides[1].table, k, metric, **options)
    lines = lines_of(distances, indices, keep_unmatched)
    if is_of(left, "pandas", "DataFrame"):
        return join_in_pandas(lines, sides)
    if is_of(left, "polars", "DataFrame", "LazyFrame"):
        joined = join_in_polars(lines, sides)
        return joined.lazy() if is_of(left, "polars", "LazyFrame") else joined
    joined = join_in_pyarrow(lines, sides)
    return sys.modules["duckdb"].from_arrow(joined) if is_of(left, "duckdb", "DuckDBPyRelation") else joined
