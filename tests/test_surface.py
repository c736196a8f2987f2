"""The public surface changes only on purpose."""

import pytest

import onnxc.extend
from tests import surface


@pytest.fixture(scope="module")
def current():
    return surface.current()


def test_nothing_is_removed(current):
    assert sorted(surface.pinned() - current) == [], "users rely on these; bring them back"


def test_additions_are_deliberate(current):
    assert sorted(current - surface.pinned()) == [], "hide these, or run `python -m tests.surface`"


def test_the_documented_members_exist():
    documented = surface.documented_members()
    assert {"Builder", "Emitter", "Term", "Node", "Value"} <= documented.keys()
    for owner, names in documented.items():
        assert names - surface.members(getattr(onnxc.extend, owner)) == set(), owner
