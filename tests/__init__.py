import pytest

pytest.register_assert_rewrite("tests.support.server", "tests.support.repositories")
