"""Measure Koog and its peers, interleaved, and print the table."""

import argparse
import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from . import report
from .environments import ENVIRONMENTS, ROOT, footprint, install

HERE = Path(__file__).parent
EVERYONE = ["Koog", "Koog with aiohttp", "Floor", *report.PEERS]
PLAN = {
    "cold": [*EVERYONE, "Koog with click and rich", "Koog with every plugin"],
    **dict.fromkeys(["loop10", "loop200", "stream", "concurrent"], EVERYONE),
    "node": ["Koog", "LangGraph"],
    "stored": ["Koog with SQLite", "LangGraph"],
    "loop2000": ["Koog"],
    "soak": ["Koog"],
}
QUIET = {
    "AGNO_TELEMETRY": "false",
    "LANGSMITH_TRACING": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "OTEL_SDK_DISABLED": "true",
    "PYDANTIC_AI_NO_BANNER": "1",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
}


def sample(venv, name, scenario, url):
    command = [venv / "bin/python", "-m", "peers.sample", ENVIRONMENTS[name][0], scenario, url]
    done = subprocess.run(command, cwd=HERE.parent, env=QUIET, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{name} failed in {scenario}:\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenarios", nargs="+", choices=PLAN, default=list(PLAN))
    parser.add_argument("--subjects", nargs="+", choices=ENVIRONMENTS, default=list(ENVIRONMENTS))
    parser.add_argument("--repeat", type=int, default=9)
    parser.add_argument("--environments", type=Path, default=ROOT / ".nox/peers")
    parser.add_argument("--chart", type=Path, help="where to write an SVG chart")
    options = parser.parse_args()
    plan = {each: [n for n in PLAN[each] if n in options.subjects] for each in options.scenarios}
    needed = [name for name in ENVIRONMENTS if any(name in names for names in plan.values())]
    venvs = {name: install(name, options.environments.resolve()) for name in needed}
    samples = defaultdict(lambda: defaultdict(list))
    for name, venv in venvs.items():
        for figure, value in footprint(venv).items():
            samples[figure][name].append(value)
    with subprocess.Popen([sys.executable, HERE / "server.py"], stdout=subprocess.PIPE) as server:
        try:
            url = f"http://127.0.0.1:{int(server.stdout.readline())}/v1"
            for scenario, names in plan.items():
                for name in names * (1 if scenario == "soak" else options.repeat):
                    for figure, value in sample(venvs[name], name, scenario, url).items():
                        samples[figure][name].append(value)
                        print(f"{figure}, {name}: {value:.4g}", file=sys.stderr)
        finally:
            server.terminate()
    print(report.table(samples))
    if options.chart:
        options.chart.write_text(report.chart(samples))


main()
