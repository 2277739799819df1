"""Rows, arrays and data frames as lists and dicts, with their labels kept.

They are known by their shape, so that none of their libraries is imported.
"""

from typing import Any

from koog.tools._forms import type_name

NOT_A_TABLE = object()

_MISSING = ("pandas.NAType", "pandas.NaTType")


def read_table(value: Any) -> Any:
    """Return `value` in simpler types, or `NOT_A_TABLE`."""
    kind = type(value)
    if type_name(kind) in _MISSING:
        return None
    if hasattr(kind, "iloc"):
        return _pandas_frame(value) if value.ndim == 2 else _pandas_series(value)
    if hasattr(kind, "to_dicts"):  # Polars' frames
        return value.to_dicts()
    if hasattr(kind, "to_pylist"):  # Arrow
        return value.to_pylist()
    if hasattr(kind, "tolist"):
        return _array(value)
    if hasattr(kind, "to_list"):  # Polars' series
        return value.to_list()
    if hasattr(kind, "keys") and hasattr(kind, "__getitem__"):  # a database's row
        return _labelled(list(value.keys()), _cells(value))
    return NOT_A_TABLE


def _cells(row: Any) -> list[Any]:
    if type_name(type(row)) == "sqlite3.Row":  # by name, it gives the first of two alike columns
        return list(row)
    return [row[key] for key in row.keys()]  # noqa: SIM118


def _labelled(labels: list[Any], values: Any) -> Any:
    """A dict, unless a label repeats and would lose a value."""
    pairs = list(zip(labels, values, strict=True))
    return dict(pairs) if len(set(labels)) == len(labels) else pairs


def _has_labels(index: Any) -> bool:
    """Whether a pandas index says more than each row's position."""
    return bool(index.names != [None] or index.tolist() != list(range(len(index))))


def _pandas_series(series: Any) -> Any:
    if _has_labels(series.index):
        return _labelled(series.index.tolist(), series.tolist())
    return series.tolist()


def _pandas_frame(frame: Any) -> list[Any]:
    if _has_labels(frame.index):
        frame = frame.reset_index(allow_duplicates=True)
    columns = frame.columns.tolist()
    return [_labelled(columns, row) for row in frame.itertuples(index=False, name=None)]


def _array(array: Any) -> Any:
    """NumPy's `tolist` would turn precise times into integers, and drop a record's names."""
    dtype = getattr(array, "dtype", None)
    if type_name(type(array)).startswith("numpy.") and dtype is not None:
        if dtype.kind in "mM":
            return list(array) if array.ndim else str(array)
        if dtype.names:
            return list(array) if array.ndim else {name: array[name] for name in dtype.names}
    return array.tolist()
