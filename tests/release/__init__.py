"""What release 0.1.0 promised, as tests that pass on it and on every later one.

Nothing here may be edited: if a test fails, the change broke a promise. The tests use public names
only, share no code with the other tests, and do not depend on the wording of Koog's messages.
"""

import pytest

pytest.register_assert_rewrite("release.stories")
