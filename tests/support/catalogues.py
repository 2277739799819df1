"""How our catalogues differ from the installed official SDKs: `nox -s catalogues`."""

import re
import tomllib
from datetime import date, datetime
from importlib.metadata import version
from pathlib import Path
from typing import get_args

ROOT = Path(__file__).parents[2]
_SNAPSHOT = re.compile(r"-(\d{4}-\d\d-\d\d|\d{8})$")


def announced_by_openai():
    from openai.types.shared import chat_model

    source = " ".join(Path(chat_model.__file__).read_text(encoding="utf-8").split())
    notices = re.findall(r'- ((?:"[^"]+",? ?)+): Announced shutdown date: ([\d-]+)', source)
    return {id: date.fromisoformat(day) for ids, day in notices for id in ids.split('"')[1::2]}


def announced_by_anthropic():
    from anthropic.resources.messages.messages import DEPRECATED_MODELS

    return {
        id: datetime.strptime(re.sub(r"\w\w,", "", day), "%B %d %Y").date()
        for id, day in DEPRECATED_MODELS.items()
    }


def _literals(hint):
    """Every text that a type names, through its unions."""
    return {hint} if isinstance(hint, str) else set().union(*map(_literals, get_args(hint)))


def _openai():
    from openai.types import AllModels, EmbeddingModel, ModerationModel

    ids = _literals(AllModels) | _literals(EmbeddingModel) | _literals(ModerationModel)
    return ids, announced_by_openai()


def _anthropic():
    from anthropic.types import Model

    return _literals(Model), announced_by_anthropic()


def _google():
    from google.genai._gaos.types.interactions.model import Model

    return _literals(Model), {}


def differences(rows, ids, dates):
    """Compare a catalogue's rows with an SDK's ids and shutdown dates."""
    families = {_SNAPSHOT.sub("", id) for id in ids}
    staying = {_SNAPSHOT.sub("", id) for id in ids - dates.keys()}
    lines = [f"{id}: only in the SDK" for id in sorted(staying - rows.keys())]
    for id, row in rows.items():
        if id not in families and "shutdown" not in row:
            lines.append(f"{id}: only in our catalogue")
    for id, day in dates.items():
        if id in rows and rows[id].get("shutdown") != day:
            ours = rows[id].get("shutdown", "no day")
            lines.append(f"{id}: shuts down on {day} by the SDK, and on {ours} by our catalogue")
    return lines


def main():
    for name, sdk, read in [
        ("openai", "openai", _openai),
        ("anthropic", "anthropic", _anthropic),
        ("google", "google-genai", _google),
    ]:
        path = ROOT / f"plugins/{name}/src/koog_{name}/models.toml"
        rows = tomllib.loads(path.read_text(encoding="utf-8"))["models"]
        print(f"koog-{name} and {sdk} {version(sdk)}")
        for line in differences(rows, *read()) or ["no differences"]:
            print(f"  {line}")


if __name__ == "__main__":
    main()
