"""Gets a table's columns, with their names. No library of tables is used unless the caller has brought it."""

import importlib.util
import json
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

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


def records_of(table: Table, role: str) -> NDArray[Any]:
    """A pandas table as an array with fields. A column that holds no numbers becomes text."""
    fields = {}
    for name, column in sys.modules["pandas"].DataFrame(table).items():
        if column.dtype.name == "geometry":
            raise InputError(f"{role}: GeoPandas needs PyArrow to hand its geometries over; install pyarrow")
        if column.dtype.kind not in "fiub":
            fields[str(name)] = np.char.encode(column.astype("string").fillna("").to_numpy(str))
        else:
            fields[str(name)] = column.to_numpy(float, na_value=np.nan) if column.hasnans else np.asarray(column)
    return np.rec.fromarrays(fields.values(), [(name, values.dtype) for name, values in fields.items()])


def arrow_geometry(series: Any) -> tuple[Any, Any]:
    """A GeoSeries as a field and an array of GeoArrow. Points go as coordinates, which is much faster than WKB."""
    pyarrow, shapely, shapes = importlib.import_module("pyarrow"), sys.modules["shapely"], np.asarray(series.array)
    axes = {"x": shapely.get_x(shapes), "y": shapely.get_y(shapes)}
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
    """The active geometry goes before the others, which makes it the coordinates."""
    frame = table.to_frame("geometry") if table.ndim == 1 else table
    places = [place for place, dtype in enumerate(frame.dtypes) if dtype.name == "geometry"]
    names = sorted(frame.columns[places], key=lambda name: name != frame.active_geometry_name)
    plain = sys.modules["pandas"].DataFrame(frame).copy(deep=False)
    for name in names:
        plain[name] = False
    arrow = importlib.import_module("pyarrow").Table.from_pandas(plain, nthreads=1)
    for place, name in zip(places, names, strict=True):
        arrow = arrow.set_column(place, *arrow_geometry(frame[name]))
    return arrow


def stream_of(table: Table, role: str) -> object:
    """A capsule of the Arrow C stream interface."""
    if is_of(table, "polars", "LazyFrame"):
        table = table.collect()
    try:
        is_geo = is_of(table, "geopandas", "GeoDataFrame", "GeoSeries")
        return (with_arrow_geometries(table) if is_geo else table).__arrow_c_stream__()
    except (TypeError, ValueError) as error:
        raise InputError(f"{role}: the table cannot be read: {error}; convert that column, or leave it out") from error
