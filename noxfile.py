"""Every check and chore. `python3 noxfile.py [nox's arguments]` works without nox installed."""

import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parent
THIS_PYTHON = "{}.{}".format(*sys.version_info)

if __name__ == "__main__":
    # One nox for each Python, so that the Python which runs this file is the one that is tested.
    programs = ROOT / ".nox" / f"nox-{THIS_PYTHON}" / ("Scripts" if os.name == "nt" else "bin")
    if not shutil.which("nox", path=programs):
        subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
        pip = [programs / "python", "-m", "pip", "install", "-q", "-c", ROOT / "constraints.txt"]
        subprocess.run([*pip, "nox", "uv"], check=True)
    # nox looks for a Python on PATH, where this one may not be.
    os.environ["PATH"] = f"{programs}{os.pathsep}{os.environ['PATH']}"
    sys.exit(subprocess.call([programs / "nox", "-f", __file__, *sys.argv[1:]]))

import nox  # noqa: E402

PYTHONS = ["3.11", "3.12", "3.13", "3.14", "3.15"]
MEMBERS = [Path("kernel"), *sorted(p.relative_to(ROOT) for p in ROOT.glob("plugins/*/"))]
EXAMPLE_PLUGIN = Path("docs/examples/koog-dice")
PINNED = ("-c", "constraints.txt")
IN_PARALLEL = ("-n", "auto", "--dist", "worksteal")
# Exhaustive sweeps, which take a third of the tests' time. `quick` and `lowest` leave them out.
WITHOUT_SWEEPS = [
    "--ignore-glob=*/test_crashes.py",
    "--ignore-glob=*/test_damaged_replies.py",
    "--ignore-glob=*/test_fold.py",
    "--ignore-glob=*/test_fuzz.py",
    "--ignore-glob=*/test_load.py",
    "--ignore-glob=*/test_moving.py",
    "--ignore-glob=*/test_same_turns.py",
    "--ignore-glob=*/test_snapshots.py",
    "--ignore-glob=*/test_upgrade.py",
]
WITH_A_MODEL = [
    "cli/test_door_code.py",
    "evals/test_real_model.py",
    "local/test_llama_process.py",
    "mcp/test_real_model.py",
    "providers/test_llama_cpp.py",
    "providers/test_real_ollama.py",
    "rag/test_manual.py",
    "strategies/test_real_server.py",
]

nox.options.default_venv_backend = "uv"
nox.options.download_python = "never"
nox.options.reuse_venv = "yes"
nox.options.sessions = ["lint", "quick"]


def project(member):
    return tomllib.loads((member / "pyproject.toml").read_text())["project"]


def with_extras(member):
    extras = ",".join(project(member).get("optional-dependencies", ()))
    return f"./{member}[{extras}]" if extras else f"./{member}"


def install_everything(session, *groups, options=PINNED):
    editable = [word for m in (*MEMBERS, EXAMPLE_PLUGIN) for word in ("-e", with_extras(m))]
    session.install(*options, *editable, *[f"--group={group}" for group in groups])


@nox.session
def crash(session):
    """Kill an agent in the middle of its work, and resume it. Its model is scripted."""
    needed = "kernel", "plugins/sqlite", "plugins/testing"
    session.install(*PINNED, *[f"--editable=./{member}" for member in needed])
    session.run("python", "docs/examples/crash.py")


@nox.session
def demo(session):
    """Let the embedded model read a file through a tool. The first run downloads 3.4 GB."""
    plugins = "cli", "files", "local", "openai"
    needed = ["kernel", *[f"plugins/{name}" for name in plugins]]
    session.install(*PINNED, *[f"--editable=./{member}" for member in needed])
    note = f"The door code is {secrets.randbelow(90_000) + 10_000}."
    with tempfile.TemporaryDirectory() as folder, session.chdir(folder):
        Path("notes.txt").write_text(note)
        session.log(f"notes.txt says: {note}")
        question = "What is the door code in notes.txt?"
        session.run("koog", "run", "--model", "local:smollm2-1.7b", "--tool", "files", question)


@nox.session
def lint(session):
    """Run ruff on all code, and check the kernel's layers."""
    session.install(*PINNED, "--group=lint", "--editable=./kernel")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("lint-imports", "--no-cache")


@nox.session
def types(session):
    """Run strict mypy on the source, and mypy and pyright on a sample of users' code."""
    install_everything(session, "types")
    session.run("mypy", *[f"{member}/src" for member in (*MEMBERS, EXAMPLE_PLUGIN)], "tests/typing")
    session.run("pyright", "--pythonpath", f"{session.bin}/python", "tests/typing")


@nox.session(python=THIS_PYTHON)
def quick(session):
    """Run the tests that need no service and no model, but for the exhaustive sweeps."""
    install_everything(session, "test")
    session.run("pytest", "-q", *WITHOUT_SWEEPS, *(session.posargs or IN_PARALLEL))


@nox.session(python=PYTHONS)
def tests(session):
    """Run the tests that need no service and no model."""
    install_everything(session, "test")
    session.run("pytest", "-q", *(session.posargs or IN_PARALLEL))


@nox.session(python="3.12")  # CI has the oldest and the newest Python already
def lowest(session):
    """Run those tests with the lowest version of each dependency that we declare."""
    install_everything(session, "test-tools", options=["--resolution=lowest-direct"])
    # The SDKs that we test against come second, and may not move what is installed.
    held = Path(session.create_tmp(), "held.txt")
    held.write_text(session.run("uv", "pip", "freeze", "-q", "--exclude-editable", silent=True))
    session.install("-c", str(held), "--group=test")
    # That holds the SDKs back too, so the comparisons that need their newest are left to `tests`.
    need_new_sdks = "dates_are_those or gemini_is_asked_where or embeddings_are_asked_for_as"
    chosen = "-k", f"not ({need_new_sdks})", *WITHOUT_SWEEPS
    session.run("pytest", "-q", *chosen, *(session.posargs or IN_PARALLEL))


@nox.session
def interop(session):
    """Test against real models, servers and SDKs. docs/contributing.md lists the programs."""
    install_everything(session, "test", "interop")
    pytest = "pytest", "-q", "--durations=10"
    if session.posargs:
        session.run(*pytest, *session.posargs)
        return
    # A model takes every core, so its tests go alone. A file's tests share a server.
    others = ["tests/interop", *[f"--ignore=tests/interop/{file}" for file in WITH_A_MODEL]]
    session.run(*pytest, "-n", "2", "--dist", "loadfile", *others)
    session.run(*pytest, *[f"tests/interop/{file}" for file in WITH_A_MODEL])


@nox.session
def recorded(session):
    """Decode recorded provider traffic from the folder in KOOG_RECORDED."""
    if not Path(os.environ.get("KOOG_RECORDED", "../shared/recorded")).is_dir():
        session.skip("there are no recordings")
    install_everything(session, "test")
    session.run("pytest", "-q", "-n", "auto", "tests/recorded")


@nox.session
def live(session):
    """Call each hosted provider whose key is set. This costs a few cents."""
    install_everything(session, "test")
    session.run("pytest", "tests/live", *session.posargs)


@nox.session
def catalogues(session):
    """Print how our catalogues differ from the models that the official SDKs name."""
    session.install("--upgrade", "anthropic", "google-genai", "openai")
    session.run("python", "-m", "support.catalogues", env={"PYTHONPATH": "tests"})


@nox.session
def wheels(session):
    """Build every distribution into dist/, check it, and install each wheel alone."""
    session.install(*PINNED, "--group=release", "--group=test-tools")
    shutil.rmtree("dist", ignore_errors=True)
    session.run("uv", "build", "-q", "--all-packages", "--out-dir", "dist")
    session.run("twine", "check", "--strict", *map(str, Path("dist").glob("koog*")), silent=True)
    session.run("pytest", "-q", "-n", "auto", "--confcutdir=tests/wheels", "tests/wheels")


@nox.session
def docs(session):
    """Build the manual into site/."""
    session.install(*PINNED, "--group=docs")
    # With --quiet, --strict would see no warning, and pass.
    session.run("mkdocs", *(session.posargs or ["build", "--strict"]))


@nox.session
def api(session):
    """Add new public names to the snapshot that the tests hold us to."""
    install_everything(session, "test")
    session.run("python", "-m", "support.public_api", env={"PYTHONPATH": "tests"})


@nox.session
def bench(session):
    """Measure us beside the peers, each in an environment of its own."""
    session.install("uv")
    session.run("python", "-m", "benchmarks.peers", *session.posargs, env={"PYTHONPATH": "tests"})


@nox.session
def bench_conversations(session):
    """Measure old conversations and large stores, and a turn beside LangGraph's."""
    ours = [f"--editable=./{member}" for member in ("kernel", "plugins/sqlite", "plugins/postgres")]
    session.install(*ours, "pytest", "langgraph==1.3.6", "langgraph-checkpoint-sqlite")
    script = "tests/benchmarks/conversations.py"
    session.run("python", script, *session.posargs, env={"PYTHONPATH": "tests"})


@nox.session
def bench_waiting(session):
    """Measure an idle supervisor among sleeping sessions, and how soon it wakes a run."""
    plugins = [f"plugins/{name}" for name in ("sqlite", "postgres", "supervisor", "testing")]
    session.install(*[f"--editable=./{member}" for member in ("kernel", *plugins)])
    script = "tests/benchmarks/waiting.py"
    session.run("python", script, *session.posargs, env={"PYTHONPATH": "tests"})


@nox.session
def constraints(session):
    """Pin the newest versions in constraints.txt."""
    session.install("uv")
    groups = tomllib.loads(Path("pyproject.toml").read_text())["dependency-groups"]
    session.run(
        *("uv", "pip", "compile", "-q", "--universal", "--all-extras", "--upgrade"),
        *(
            "--no-header",
            "--no-annotate",
            f"--python-version={PYTHONS[0]}",
            "-o",
            "constraints.txt",
        ),
        *[f"{member}/pyproject.toml" for member in MEMBERS],
        *[f"--group={group}" for group in groups],
        *[f"--no-emit-package={project(member)['name']}" for member in MEMBERS],
    )
