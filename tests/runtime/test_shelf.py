import pickle

import numpy as np

from onnxc.runtime.inputs.shelf import shelved


def test_sets_on_disk_give_what_was_put_there():
    sets = [{"x": np.full((index, 2), index), "maps": [{"a": index}], "none": None} for index in range(100)]
    kept = shelved(iter(sets))
    assert not isinstance(kept[-1], dict)
    for index in (99, 0, 50):
        np.testing.assert_equal(dict(kept[index]), sets[index])
    np.testing.assert_equal(pickle.loads(pickle.dumps(kept[-1])), sets[-1])
