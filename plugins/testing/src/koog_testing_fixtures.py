"""The pytest plugin of koog-testing. It loads Koog only for the tests that use its fixtures."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from koog_testing import Clock, Recording


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--koog-record",
        action="store_true",
        help="run tests that use the `recording` fixture on the real model, and save them",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "real_model: exempt this test from `no_real_models`")


@pytest.fixture
def recording(request: pytest.FixtureRequest) -> Recording:
    """This test's recording, in `recordings/` beside its file. `--koog-record` writes it."""
    from koog_testing import Recording

    name = request.node.nodeid.partition("::")[2]
    if not re.fullmatch(r"[a-z0-9_]{1,100}", name):  # it must be distinct on any file system
        digest = hashlib.sha256(name.encode()).hexdigest()[:8]
        name = f"{re.sub('[^A-Za-z0-9_]+', '-', name)[:100]}-{digest}"
    path = request.path.parent / "recordings" / request.path.stem / f"{name}.jsonl"
    return Recording(path, record=request.config.getoption("--koog-record"))


@pytest.fixture
def koog_clock() -> Iterator[Clock]:
    """A wall clock that the test moves with `advance`."""
    from koog_testing import Clock

    with Clock() as clock:
        yield clock


@pytest.fixture
def no_real_models(request: pytest.FixtureRequest) -> Iterator[None]:
    """Fail the test if it sends a request to any provider, even one that its code swallows."""
    is_recording = "recording" in request.fixturenames and request.config.getoption("--koog-record")
    if is_recording or request.node.get_closest_marker("real_model"):
        yield
        return
    from koog.llm import Endpoint

    attempts: list[str] = []

    def refuse(endpoint: Endpoint, *arguments: Any, **options: Any) -> None:
        attempts.append(
            f"This test would reach a real model at {endpoint.base_url}. Use MockClient or the "
            "`recording` fixture, or mark the test with @pytest.mark.real_model."
        )
        pytest.fail(attempts[-1], pytrace=False)

    with pytest.MonkeyPatch.context() as patch:
        for method in "request", "events", "lines":
            patch.setattr(Endpoint, method, refuse)
        yield
    if attempts and not request.node.stash.get(_FAILED, False):
        pytest.fail(attempts[0], pytrace=False)


_FAILED = pytest.StashKey[bool]()


def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> None:
    if call.excinfo:
        item.stash[_FAILED] = True
