"""The plugin host."""

from __future__ import annotations

import inspect
import pkgutil
import re
import threading
from functools import cache
from typing import Any, cast

import pluggy

from koog._annotations import signature_of
from koog._errors import ConfigError, PluginError
from koog._support import check_keys, suggest
from koog.plugins import _builtin, hookspecs
from koog.plugins._collect import Registration, collect, misspelt_hooks
from koog.plugins._directory import DISTRIBUTIONS
from koog.plugins._options import call_with_options


class PluginHost:
    """Finds plugins, and turns a kind and a name into an object.

    With `discover=False` it knows only the kernel and what you `register`.
    """

    def __init__(self, *, discover: bool = True) -> None:
        self._manager = pluggy.PluginManager("koog")
        self._manager.add_hookspecs(hookspecs)
        self._lock = threading.RLock()
        self._undiscovered = discover
        self._tables: dict[str, list[Registration]] = {}
        self._broken: dict[str, str] = {}
        self.register(_builtin, "koog-kernel")

    def register(self, plugin: object, name: str | None = None) -> None:
        """Add a module or object that has `@hookimpl` functions."""
        with self._lock:
            try:
                self._manager.register(plugin, name)
            except (ValueError, pluggy.PluginValidationError) as error:
                raise PluginError(f"Cannot register the plugin: {error}") from error
            self._tables.clear()

    def add_hookspecs(self, specs: object) -> None:
        """Add a module of `@hookspec` functions. `koog_things` becomes the kind `"things"`."""
        with self._lock:
            self._manager.add_hookspecs(cast(Any, specs))

    def registrations(self, kind: str | None = None) -> list[Registration]:
        """List the names of one kind, or of all kinds. No factory is imported."""
        with self._lock:
            self._discover()
            if kind is None:
                kinds = sorted(hook.removeprefix("koog_") for hook in vars(self._manager.hook))
                return [found for each in kinds for found in self.registrations(each)]
            if kind not in self._tables:
                self._tables[kind] = collect(self._manager, kind, self._broken)
            return list(self._tables[kind])

    def broken(self) -> dict[str, str]:
        """Return the plugins that could not be loaded or misspell a hook, each with the reason."""
        self.registrations()
        return misspelt_hooks(self._manager) | self._broken

    def resolve(self, kind: str, name: str) -> Any:
        """Import and return the factory called `name`, or the object at `"module:attribute"`."""
        if ":" in name:
            return _load(name, f"Cannot load {name!r}")
        found = [each for each in self.registrations(kind) if each.name == name]
        if not found:
            raise PluginError(self._explain_missing(kind, name))
        if len(found) > 1:
            plugins = " and ".join(each.plugin for each in found)
            raise PluginError(
                f"{plugins} both register {name!r} in koog_{kind}. Uninstall one, or mark the hook "
                "of the one that should win with @hookimpl(tryfirst=True)."
            )
        factory = found[0].factory
        if isinstance(factory, str):
            return _load(factory, f"The plugin {found[0].plugin} cannot provide {name!r}")
        return factory

    def create(self, kind: str, name: str, /, **options: Any) -> Any:
        """Call the factory `name` with `options`, converted and checked by its annotations.

        A `"module:attribute"` is a factory if its first parameter is `host`, of no type other than
        `PluginHost`. Otherwise it is the thing itself, such as a tool or a finished strategy.
        """
        factory = self.resolve(kind, name)
        if ":" in name and not _takes_host(factory):
            check_keys(options, (), f"the options of {name!r}")
            return factory
        return call_with_options(factory, repr(name), self, options=options)

    def open_store(self, url: str, kind: str | None = None) -> Any:
        """Return the store at `url`: a session store, or one of another `kind` ("vectors")."""
        scheme = re.match(r"([A-Za-z][A-Za-z0-9+-]+):", url)
        if not scheme:  # the text is not repeated, because it may hold a password
            raise ConfigError("A store is a URL with a scheme, such as 'sqlite:///agent.db'.")
        name = scheme[1].lower()
        return self.create("stores", f"{name}.{kind}" if kind else name, url=url)

    def _discover(self) -> None:
        if not self._undiscovered:
            return
        self._undiscovered = False
        import importlib_metadata

        for point in importlib_metadata.entry_points(group="koog"):
            # Reading a distribution's name means parsing its metadata; ours say it themselves.
            ours = re.fullmatch(r"koog_(\w+)_hooks", point.module)
            name = f"koog-{ours[1]}" if ours else point.dist.name if point.dist else point.name
            if self._manager.has_plugin(name):
                name = f"{name} ({point.name})"
            try:
                plugin = point.load()
                if not self._manager.is_registered(plugin):
                    self._manager.register(plugin, name)
            except Exception as error:
                self._broken[name] = f"{type(error).__name__}: {error}"

    def _explain_missing(self, kind: str, name: str) -> str:
        text = f"No installed plugin provides {name!r} among its {kind.replace('_', ' ')}."
        faults = misspelt_hooks(self._manager) | self._broken
        distribution = DISTRIBUTIONS.get(kind, {}).get(name)
        if distribution is None:
            installed = [each.name for each in self.registrations(kind)]
            advice = suggest(name, [*installed, *DISTRIBUTIONS.get(kind, ())])
            text += f" {advice} Or pip install the plugin that registers it."
        elif distribution not in faults:
            quoted = f"'{distribution}'" if "[" in distribution else distribution
            return f"{text} Run: pip install {quoted}"
        for plugin, why in faults.items():
            text += f" {plugin} failed to load: {why}{'' if why.endswith(('.', '?')) else '.'}"
        return text


def _takes_host(function: object) -> bool:
    parameters = signature_of(function).parameters if inspect.isfunction(function) else {}
    if [*parameters][:1] != ["host"]:
        return False
    return bool(
        re.search(r"\b(_empty|PluginHost|object|Any)\b", str(parameters["host"].annotation))
    )


def _load(reference: str, failure: str) -> Any:
    try:
        return pkgutil.resolve_name(reference)
    except Exception as error:
        raise PluginError(f"{failure}: {type(error).__name__}: {error}") from error


@cache
def default_host() -> PluginHost:
    """Return the host that is used when none is given."""
    return PluginHost()
