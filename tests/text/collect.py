"""Makes a pytest test of each case in a .test file."""

import pytest

from tests.text.cases import read_cases
from tests.text.runner import run_case


class TextFile(pytest.File):
    def collect(self):
        for case in read_cases(self.path):
            yield pytest.Function.from_parent(self, name=case.name, callobj=_test_of(case))


def _test_of(case):
    return lambda tmp_path: run_case(case, tmp_path)
