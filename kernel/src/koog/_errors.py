"""The errors that the lowest layers raise. `koog.errors` exports them with the rest.

The rest carry messages, so they must be defined above `koog.prompt`, which raises these.
"""

_PUBLIC = "koog.errors"  # tracebacks and stored failures name a class by its module


class KoogError(Exception):
    """The root of the tree."""

    __module__ = _PUBLIC


class ConfigError(KoogError):
    """Something was set up wrongly. Trying again will not help."""

    __module__ = _PUBLIC


class PluginError(ConfigError):
    """A plugin is missing, broken, or shares its name with another."""

    __module__ = _PUBLIC


class ValidationError(KoogError, ValueError):
    """A value does not fit its schema or type."""

    __module__ = _PUBLIC


class StoreError(KoogError):
    """The store could not read or write."""

    __module__ = _PUBLIC


class FormatError(StoreError):
    """Stored data is damaged, or was written by a newer release."""

    __module__ = _PUBLIC
