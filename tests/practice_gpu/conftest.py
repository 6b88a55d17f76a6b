import pytest

import practice_gpu as practice

pytest.register_assert_rewrite("tests.practice_gpu.shared_behaviour")


@pytest.fixture
def cp():
    return practice
