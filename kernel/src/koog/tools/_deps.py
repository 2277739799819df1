"""The type of a run's `deps`, which is `Any` unless the user names one."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # before Python 3.13, only type checkers know defaults
    from typing_extensions import TypeVar

    DepsT = TypeVar("DepsT", default=Any)
    DepsT_co = TypeVar("DepsT_co", covariant=True, default=Any)
else:
    from typing import TypeVar

    DepsT = TypeVar("DepsT")
    DepsT_co = TypeVar("DepsT_co", covariant=True)
