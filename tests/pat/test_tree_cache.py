import pytest

from onnxc.pat import trees
from onnxc.pat.syntax import Source

RULE = Source("a.pat", "rewrite twice { match Neg(Neg(x)) => x }")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path


def test_a_text_is_parsed_once(cache, monkeypatch):
    first = trees.cached_tree(RULE)
    monkeypatch.delattr(trees, "fresh_tree")
    assert trees.cached_tree(RULE) == first


def test_another_text_gets_its_own_tree(cache):
    other = Source("a.pat", RULE.text.replace("twice", "double"))
    assert trees.cached_tree(RULE) != trees.cached_tree(other) == trees.fresh_tree(other)


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data.replace(b",8,", b",9,"), lambda _: b""])
def test_a_damaged_entry_is_replaced(cache, damage):
    tree = trees.cached_tree(RULE)
    (entry,) = cache.glob("onnxc/*/*")
    whole = entry.read_bytes()
    entry.write_bytes(damage(whole))
    assert entry.read_bytes() != whole
    assert trees.cached_tree(RULE) == tree and entry.read_bytes() == whole


def test_a_cache_that_cannot_be_written_is_no_error(cache):
    (cache / "onnxc").write_text("a file in the folder's place")
    assert trees.cached_tree(RULE) == trees.fresh_tree(RULE)
