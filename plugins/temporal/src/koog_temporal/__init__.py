"""Agents on a fleet of Temporal workers, with the journal as the only record of their effects."""

from importlib import import_module
from typing import TYPE_CHECKING

from koog_temporal._errors import FleetError

__all__ = ["Fleet", "FleetError", "FleetRun", "FleetWorker"]

if TYPE_CHECKING:
    from koog_temporal._fleet import Fleet
    from koog_temporal._run import FleetRun
    from koog_temporal._worker import FleetWorker
else:
    _MODULES = {"Fleet": "_fleet", "FleetRun": "_run", "FleetWorker": "_worker"}

    def __getattr__(name: str) -> object:
        # `koog --help` imports this package for its command, and must not wait for temporalio.
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
