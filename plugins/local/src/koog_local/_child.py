"""The process that holds a model: it prepares the file, and then serves it with llama.cpp.

Its settings are the first line of stdin, and it ends when stdin does, so it never outlives its
parent. It writes `url ADDRESS` or `error MESSAGE` to stdout, amid llama.cpp's log.
"""

import json
import os
import re
import sys
import threading
from pathlib import Path
from typing import Any

from koog.errors import KoogError
from koog_local import _models
from koog_local._prepare import prepare

_CREDENTIALS = re.compile(r"hf_[A-Za-z0-9]{20,}|(?<=Bearer )\S+|(?<=://)[^/\s]+(?=@)")


def main() -> None:
    settings = json.loads(sys.stdin.buffer.readline())
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        path = prepare(settings["id"])
    except KoogError as error:
        _report("error", str(error))
    except Exception as error:  # the hub, its HTTP library and the disk each have their own
        why = _CREDENTIALS.sub("***", f"{type(error).__name__}: {error}")[:500]
        _report(
            "error",
            f"Cannot prepare {settings['id']} ({why}). Check the name, "
            "the network and the free space on the disk, and try again.",
        )
    else:
        os.dup2(sys.stdout.fileno(), sys.stderr.fileno())  # the progress bars are done
        _report("file", str(path))
        server = _serve(path, settings)
        _report("url", server.listening_address)
        threading.Event().wait()


def _serve(path: Path, settings: dict[str, Any]) -> Any:
    import xllamacpp  # type: ignore[import-untyped]

    params = xllamacpp.CommonParams()
    params.model.path = str(path)
    params.hostnames, params.port = ["127.0.0.1"], 0
    params.api_keys, params.ui, params.endpoint_slots = [settings["key"]], False, False
    params.n_parallel = settings["slots"]
    params.n_ctx = settings["context_length"] * settings["slots"]
    params.verbosity, params.warmup = 1, False  # errors only
    params.cache_ram_mib = 512  # for the prompts of idle conversations; the default is 8 GiB
    if settings["threads"]:
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = settings["threads"]
    if settings["id"].lower() in _models.REPOSITORIES:
        # Models this small garble calls when they sample, and now and then never stop.
        params.chat_template = _models.chat_template()
        params.sampling.temp, params.n_predict = 0.0, _models.MAX_OUTPUT
    return xllamacpp.Server(params)


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


def _report(kind: str, text: str) -> None:
    os.write(sys.stdout.fileno(), f"\n{kind} {' '.join(text.split())}\n".encode(errors="replace"))


if __name__ == "__main__":
    main()
