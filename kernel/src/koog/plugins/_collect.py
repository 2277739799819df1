"""Calling one hook, and working out which plugin has each name."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import pluggy

from koog._frozen import frozen


@frozen
class Registration:
    """One name that a plugin offers."""

    kind: str
    """The hook's name without `koog_`, such as `"tools"`."""
    name: str
    plugin: str
    """The distribution that registered it."""
    factory: str | Callable[..., Any]


class _Offer(NamedTuple):
    implementation: pluggy.HookImpl
    factories: Mapping[str, Any]


def collect(manager: pluggy.PluginManager, kind: str, broken: dict[str, str]) -> list[Registration]:
    """Return the names of one kind. A plugin whose hook raises is noted in `broken`."""
    hook = getattr(manager.hook, f"koog_{kind}", None)
    implementations = hook.get_hookimpls() if hook else []
    wrappers = [each for each in implementations if each.wrapper or each.hookwrapper]
    offers = []
    # One by one, since in a pluggy call the first hook that raises would spoil the others' names.
    for each in implementations:
        if each not in wrappers:
            try:
                factories: Any = each.function()
                offers.append(_Offer(each, dict(factories or {})))
            except Exception as error:
                broken[each.plugin_name] = f"{type(error).__name__}: {error}"
    if wrappers:
        try:
            offers = _through_wrappers(manager, kind, offers, wrappers)
        except Exception as error:
            # A wrapper may be there to hide names, so without it there are none.
            for each in wrappers:
                broken[each.plugin_name] = f"{type(error).__name__}: {error}"
            return []
    return _winners(kind, offers)


def _through_wrappers(
    manager: pluggy.PluginManager, kind: str, offers: list[_Offer], wrappers: list[pluggy.HookImpl]
) -> list[_Offer]:
    """Have pluggy pass the offers through the wrappers, as the list that a call gives."""
    name = f"koog_{kind}"
    relay = pluggy.PluginManager(manager.project_name)
    for each in wrappers:
        relay.register(_Wrapper(name, each))
    results = getattr(relay.hook, name).call_extra([_giving(o.factories) for o in offers], {})

    kept = []
    for factories in results:
        for key, factory in factories.items():
            # What no plugin offered in this form is the outermost wrapper's doing.
            makers = [o.implementation for o in offers if o.factories.get(key) is factory]
            kept.append(_Offer(makers[-1] if makers else wrappers[-1], {key: factory}))
    return kept


class _Wrapper:
    """A plugin with one hook wrapper of another, and none of its other hooks."""

    def __init__(self, name: str, wrapper: pluggy.HookImpl) -> None:
        setattr(self, name, wrapper.function)


def _giving(factories: Mapping[str, Any]) -> Callable[[], dict[str, Any]]:
    return lambda: dict(factories)


def _winners(kind: str, offers: list[_Offer]) -> list[Registration]:
    """Keep each name's offers of the highest rank. Two that are left are a clash."""
    best: dict[str, int] = {}
    for offer in offers:
        for name in offer.factories:
            best[name] = max(best.get(name, -1), _rank(offer.implementation))
    found = [
        Registration(kind, name, offer.implementation.plugin_name, factory)
        for offer in offers
        for name, factory in offer.factories.items()
        if _rank(offer.implementation) == best[name]
    ]
    return sorted(found, key=lambda each: each.name)


def _rank(implementation: pluggy.HookImpl) -> int:
    if implementation.wrapper or implementation.hookwrapper:
        return 3
    if implementation.tryfirst:
        return 2
    return 0 if implementation.trylast else 1


def misspelt_hooks(manager: pluggy.PluginManager) -> dict[str, str]:
    """Name the plugins that implement a hook which nobody specifies, but nearly.

    A hook that is merely unknown is no fault: the plugin that specifies it may not be in use.
    """
    import difflib

    hooks = vars(manager.hook)
    specified = [name for name, hook in hooks.items() if hook.has_spec()]
    found = {}
    for name in hooks.keys() - specified:
        for meant in difflib.get_close_matches(name, specified, n=1, cutoff=0.82):
            for each in hooks[name].get_hookimpls():
                if not each.optionalhook:
                    found[each.plugin_name] = f"there is no hook {name}. Did you mean {meant}?"
    return found
