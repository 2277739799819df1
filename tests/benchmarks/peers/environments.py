"""An environment for each subject, holding what its users would install."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[3]
OURS = ["kernel", "plugins/openai"]
EVERY_PLUGIN = ["kernel", *[f"plugins/{path.name}" for path in ROOT.glob("plugins/*/")]]

# name: the module in subjects/, our distributions, and others
ENVIRONMENTS = {
    "Koog": ("koog", OURS, []),
    "Koog with SQLite": ("koog", [*OURS, "plugins/sqlite"], []),
    "Koog with aiohttp": ("koog_aiohttp", OURS, ["aiohttp"]),
    "Koog with click and rich": ("koog", OURS, ["click", "rich"]),
    "Koog with every plugin": ("koog", EVERY_PLUGIN, []),
    "Floor": ("floor", [], ["httpx", "sniffio"]),
    "Pydantic AI": ("pydantic_ai", [], ["pydantic-ai-slim[openai]==2.84.0"]),
    "LangGraph": (
        "langgraph",
        [],
        ["langgraph==1.3.6", "langchain==1.7.1", "langchain-openai", "langgraph-checkpoint-sqlite"],
    ),
    "OpenAI Agents SDK": ("openai_agents", [], ["openai-agents==0.30.0"]),
    "Agno": ("agno", [], ["agno==3.1.10", "openai"]),
}


def install(name, folder):
    """Make or update the environment, with real wheels and compiled bytecode. Return its path."""
    _, ours, others = ENVIRONMENTS[name]
    venv = folder / name.lower().replace(" ", "-")
    subprocess.run(["uv", "venv", "-q", "--allow-existing", "-p", sys.executable, venv], check=True)
    fresh = [f"--reinstall-package=koog-{Path(member).name}" for member in ours]
    command = [
        "uv",
        "pip",
        "install",
        "-q",
        "--no-sources",
        "--compile-bytecode",
        "-p",
        venv,
        *fresh,
    ]
    subprocess.run([*command, *[ROOT / member for member in ours], *others], check=True)
    return venv


def footprint(venv):
    files = [p for p in venv.glob("lib/*/site-packages/**/*") if p.is_file() and p.suffix != ".pyc"]
    return {
        "distributions": len([*venv.glob("lib/*/site-packages/*.dist-info")]),
        "installed": sum(file.stat().st_size for file in files) / 1e6,
    }
