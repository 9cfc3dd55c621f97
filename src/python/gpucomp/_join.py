"""Joins two tables by nearness. The engine finds the rows, and the tables' own library gathers their columns."""

import importlib
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import InputError, warn
from ._search import knn
from ._tables import Table, is_of, is_table

Kept = str | int | Iterable[str | int] | None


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

    def place_of(self, wanted: object, names: list[str]) -> int:
        """A name in any letter case, or a number from 1."""
        for same in (str, lambda name: str(name).lower()):
            if same(wanted) in (texts := list(map(same, names))):
                return texts.index(same(wanted))
        if str(wanted).isdecimal() and 1 <= int(str(wanted)) <= len(names):
            return int(str(wanted)) - 1
        raise InputError(f"{self.role}_keep: there is no column '{wanted}', only {', '.join(names)}")

    def chosen(self, names: list[str]) -> list[int]:
        """The places of the kept columns."""
        kept: Any = [] if self.kept is None else self.kept
        if isinstance(kept, str) and kept.lower() == "all":
            places = list(range(len(names)))
        else:
            wanted = kept.split(",") if isinstance(kept, str) else kept if isinstance(kept, Iterable) else [kept]
            places = [self.place_of(each, names) for each in wanted]
        firsts: dict[str, int] = {}
        for place in places:
            if firsts.setdefault(names[place], place) != place:
                warn(f"{self.role.upper()}: '{names[place]}' is the name of an earlier column too, so it is not kept")
        return list(firsts.values())

    def kept_table(self) -> Table:
        """Only the kept columns. pandas' index is among them, unless it only counts the rows."""
        table = self.table
        if is_of(table, "polars", "DataFrame"):
            return table.select([table.to_series(place) for place in self.chosen(table.columns)])
        if not is_of(table, "pandas", "DataFrame"):
            return table.select(self.chosen(table.column_names))
        if table.index.name is not None or not table.index.equals(sys.modules["pandas"].RangeIndex(len(table))):
            table = table.reset_index(allow_duplicates=True)
        places = self.chosen(list(map(str, table.columns)))
        return table if places == list(range(table.shape[1])) else table.iloc[:, places]


def lines_of(distances: NDArray[Any], indices: NDArray[Any], keep_unmatched: bool) -> Lines:
    has_line = indices >= 0
    has_line[:, 0] |= keep_unmatched
    obs, rank = np.divmod(np.flatnonzero(has_line), indices.shape[1])
    ref = indices[has_line]
    return Lines({"obs": obs, "rank": rank + 1, "ref": ref, "distance": distances[has_line]}, ref < 0)


def as_pyarrow(table: Table) -> Table:
    """Polars' stream holds texts as views, which PyArrow cannot gather."""
    has_own_way = is_of(table, "geopandas", "GeoDataFrame") or is_of(table, "polars", "DataFrame")
    return importlib.import_module("pyarrow").table(table.to_arrow() if has_own_way else table)


def as_pandas(table: Table) -> Table:
    """Whole numbers with missing ones get a nullable type, where PyArrow would round them to floats."""
    if is_of(table, "pandas", "DataFrame"):
        return table
    pandas, arrow = sys.modules["pandas"], as_pyarrow(table)
    frame = arrow.to_pandas(ignore_metadata=True)
    for place, column in enumerate(arrow.columns):
        if column.null_count and sys.modules["pyarrow"].types.is_integer(column.type):
            values = pandas.arrays.IntegerArray(column.fill_null(0).to_numpy(), np.asarray(column.is_null()), copy=True)
            frame.isetitem(place, values)
    return frame


def cannot_be_missing(dtype: object) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "iub"


def join_in_pandas(lines: Lines, sides: list[Side]) -> Table:
    """Whole numbers get a nullable type where some may be missing."""
    pandas, some_missing = sys.modules["pandas"], lines.unmatched.any()
    columns = {
        name: pandas.Series(pandas.array(values) if some_missing and name in ("rank", "ref") else values, copy=False)
        for name, values in lines.columns.items()
    }
    for name in ("rank", "ref", "distance") if some_missing else ():
        columns[name] = columns[name].mask(lines.unmatched)
    for side in sides:
        table = as_pandas(side.kept_table())
        fills = some_missing and side.role == "ref"
        for _, column in table.items():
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
        table = side.kept_table()
        for column in polars.DataFrame(as_pyarrow(table) if is_of(table, "pandas", "DataFrame") else table):
            columns[f"{side.role}_{column.name}"] = column.gather(columns[side.role])
    return polars.DataFrame(columns)


def join_in_pyarrow(lines: Lines, sides: list[Side]) -> Table:
    pyarrow = importlib.import_module("pyarrow")
    own = {name: pyarrow.array(values, mask=lines.missing(name)) for name, values in lines.columns.items()}
    joined = pyarrow.table(own)
    # PyArrow cannot gather views.
    without_views = [(pyarrow.string_view(), pyarrow.large_string()), (pyarrow.binary_view(), pyarrow.large_binary())]
    for side in sides:
        table = as_pyarrow(side.kept_table())
        for place in range(table.num_columns):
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
    right: Table | None,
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
    `keep_unmatched`, a row with no neighbour gets a line too. With None for `right`, each row gets the nearest other
    rows of `left`. The other options are those of `knn`.
    """
    for name in ("output", "dry_run", "obs_rows"):
        if options.get(name):
            raise InputError(f"join has no option {name}; use knn, or the table's own means")
    obs, ref = in_memory(left, "OBS"), None if right is None else in_memory(right, "REF")
    sides = [Side("obs", obs, obs_keep), Side("ref", obs if ref is None else ref, ref_keep)]
    distances, indices = knn(obs, ref, k, metric, **options)
    lines = lines_of(distances, indices, keep_unmatched)
    if is_of(left, "pandas", "DataFrame"):
        return join_in_pandas(lines, sides)
    if is_of(left, "polars", "DataFrame", "LazyFrame"):
        joined = join_in_polars(lines, sides)
        return joined.lazy() if is_of(left, "polars", "LazyFrame") else joined
    joined = join_in_pyarrow(lines, sides)
    return sys.modules["duckdb"].from_arrow(joined) if is_of(left, "duckdb", "DuckDBPyRelation") else joined
