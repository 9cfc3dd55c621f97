"""Gets a table's columns, with their names. No library of tables is used unless the caller has brought it."""

import importlib.util
import json
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import as_numpy, check_dimensions, has_rounded_integers
from ._errors import InputError

Table = Any  # of pandas, GeoPandas, Polars, PyArrow, DuckDB, or any other library with __arrow_c_stream__


def is_of(value: object, library: str, *classes: str) -> bool:
    module = sys.modules.get(library)
    return module is not None and isinstance(value, tuple(getattr(module, name) for name in classes))


def is_table(value: Any) -> bool:
    """A pandas series of plain numbers is an array."""
    if is_of(value, "pandas", "Series") and isinstance(value.dtype, np.dtype) and value.dtype.kind != "O":
        return False
    return hasattr(type(value), "__arrow_c_stream__") or is_of(value, "polars", "LazyFrame")


def needs_records(table: Table) -> bool:
    """pandas makes a stream only through PyArrow, which it does not require."""
    return is_of(table, "pandas", "DataFrame", "Series") and not importlib.util.find_spec("pyarrow")


def records_from(columns: Sequence[tuple[str, NDArray[Any]]], role: str) -> NDArray[Any]:
    names = [name for name, _ in columns]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{role}: two columns are named '{repeated[0]}'; rename one, or leave it out")
    types = [(name, values.dtype, values.shape[1:]) for name, values in columns]
    return np.rec.fromarrays([values for _, values in columns], types)


def plain_column(column: Any, role: str) -> NDArray[Any]:
    """A pandas column as numbers, with NaN for a missing one. If they would not hold its values, it becomes text."""
    if column.dtype.name == "geometry":
        raise InputError(f"{role}: GeoPandas needs PyArrow to hand its geometries over; install pyarrow")
    if column.dtype.kind == "O":
        column = column.astype(object).convert_dtypes()
    if column.dtype.kind in "fiub" and not column.hasnans:
        return np.asarray(column)
    if column.dtype.kind in "fiub":
        numbers: NDArray[Any] = column.to_numpy(float, na_value=np.nan)
        if column.dtype.kind == "f" or not has_rounded_integers(numbers):
            return numbers
    return np.char.encode(column.astype("string").fillna("").to_numpy(str))


def records_of(table: Table, role: str) -> NDArray[Any]:
    """A pandas table as an array with fields."""
    columns = sys.modules["pandas"].DataFrame(table).items()
    return records_from([(str(name), plain_column(column, role)) for name, column in columns], role)


def plain_field(values: NDArray[Any], role: str) -> NDArray[Any]:
    """The same for a field of an array, which may be masked or hold objects."""
    if values.dtype.kind not in "OUS":
        return as_numpy(values, role) if values.dtype.kind in "fiub" else np.asarray(values)
    texts = ["" if value is None else value for value in values.ravel().tolist()]
    return np.array([each if isinstance(each, bytes) else str(each).encode() for each in texts], bytes).reshape(
        values.shape
    )


def with_plain_fields(array: NDArray[Any], role: str) -> NDArray[Any]:
    """An array with fields as an .npy file could hold it. It is copied only if it has to be."""
    names = array.dtype.names or ()
    offsets = [field[1] for field in (array.dtype.fields or {}).values()]
    if not isinstance(array, np.ma.MaskedArray) and not array.dtype.hasobject and offsets == sorted(offsets):
        return array
    check_dimensions(array.ndim, role)
    return records_from([(name, plain_field(array[name], role)) for name in names], role)


def arrow_geometry(series: Any) -> tuple[Any, Any]:
    """A GeoSeries as a field and an array of GeoArrow. Points go as coordinates, which is much faster than WKB."""
    pyarrow, shapely, shapes = importlib.import_module("pyarrow"), sys.modules["shapely"], np.asarray(series.array)
    try:
        x = shapely.get_x(shapes)
    except shapely.errors.GEOSException:  # Some point is empty. To look for those first would slow every table.
        shapes = np.where(shapely.is_empty(shapes), np.array(None), shapes)
        x = shapely.get_x(shapes)
    axes = {"x": x, "y": shapely.get_y(shapes)}
    are_points = (shapely.get_type_id(shapes[np.isnan(axes["x"])]) <= 0).all()
    if are_points and shapely.has_z(shapes).any():
        axes["z"] = shapely.get_z(shapes)
    array = (
        pyarrow.StructArray.from_arrays(axes.values(), list(axes))
        if are_points
        else pyarrow.array(shapely.to_wkb(shapes))
    )
    metadata = {
        "ARROW:extension:name": "geoarrow.point" if are_points else "geoarrow.wkb",
        "ARROW:extension:metadata": json.dumps({"crs": series.crs.to_json_dict()} if series.crs else {}),
    }
    return pyarrow.field(str(series.name), array.type, metadata=metadata), array


def with_arrow_geometries(table: Table) -> Table:
    """GeoParquet's metadata marks the active geometry as the primary one, which makes it the coordinates."""
    frame = table.to_frame("geometry") if table.ndim == 1 else table
    places = [place for place, dtype in enumerate(frame.dtypes) if dtype.name == "geometry"]
    plain = sys.modules["pandas"].DataFrame(frame).copy(deep=False)
    for name in frame.columns[places]:
        plain[name] = False
    arrow = importlib.import_module("pyarrow").Table.from_pandas(plain, nthreads=1)
    metadata = arrow.schema.metadata
    for place, name in zip(places, frame.columns[places], strict=True):
        arrow = arrow.set_column(place, *arrow_geometry(frame[name]))
        if name == frame.active_geometry_name and len(places) > 1:
            encoding, crs = "point" if arrow.field(place).type.num_fields else "WKB", frame[name].crs
            primary: dict[str, object] = {
                "encoding": encoding,
                "geometry_types": [],
                "crs": crs.to_json_dict() if crs else None,
            }
            metadata[b"geo"] = json.dumps({"primary_column": str(name), "columns": {str(name): primary}})
    return arrow.replace_schema_metadata(metadata)


def stream_of(table: Table, role: str) -> object:
    """A capsule of the Arrow C stream interface."""
    if is_of(table, "polars", "LazyFrame"):
        table = table.collect()
    try:
        is_geo = is_of(table, "geopandas", "GeoDataFrame", "GeoSeries")
        return (with_arrow_geometries(table) if is_geo else table).__arrow_c_stream__()
    except (TypeError, ValueError, NotImplementedError) as error:
        raise InputError(f"{role}: the table cannot be read: {error}; convert that column, or leave it out") from error
