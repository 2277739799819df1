"""The tests that every `LLMClient` over HTTP passes."""

import pytest

pytest.register_assert_rewrite("koog_testing._client_contract", "koog_testing._client_dialect")

from koog_testing._client_contract import ClientContract  # noqa: E402

__all__ = ["ClientContract"]
