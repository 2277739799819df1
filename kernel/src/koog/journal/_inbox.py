"""What can be sent to a session that someone else has claimed."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import Any

from koog.errors import FormatError
from koog.journal._index import InboxItem
from koog.prompt._part_json import DAMAGE, field


def update_item(values: Mapping[str, Any]) -> str:
    return json.dumps({"update": values})


def updates_in(items: Iterable[InboxItem]) -> dict[int, dict[str, Any]]:
    """Return each change of metadata by its item's number. Other items are left for others."""
    try:
        found = {item.number: field(json.loads(item.text), "update", dict, None) for item in items}
    except DAMAGE as error:
        raise FormatError(f"An inbox is damaged ({error!r}). Restore a backup.") from error
    return {number: values for number, values in found.items() if values is not None}


def updated(metadata: Mapping[str, Any], items: Iterable[InboxItem]) -> dict[str, Any]:
    """Return the metadata as it will be once the items are taken in."""
    merged = dict(metadata)
    for values in updates_in(items).values():
        merged.update(values)
    return merged
