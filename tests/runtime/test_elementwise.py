import numpy as np
import pytest

from onnxc.runtime.judge.elementwise import mismatch

X = np.array([1, np.nan, np.inf], np.float32)


@pytest.mark.parametrize(
    ("got", "wanted", "said"),
    [
        (X * np.float32(1.00001), X, None),
        (X * np.float32(1.001), X, "1.001 at [0], not 1.0"),
        (X.astype("e") * np.float16(1.004), X.astype("e"), None),
        (X, X.astype("d"), "its type is f32, not f64"),
        (X[None], X, "its shape is [1, 3], not [3]"),
        (np.array([1, 2]), [1, 2], None),
        (np.array(1), 1.5, "1 at [], not 1.5"),
        ([X], [X, X], "it has 1 items, not 2"),
        ([X], X, "it is a sequence, not a tensor"),
        ({"a": 1.0}, {"b": 1.0}, "it has other keys"),
        (None, X, "it is absent, not a tensor"),
        (None, None, None),
    ],
)
def test_the_first_difference(got, wanted, said):
    assert mismatch([got], [wanted]) == (said and f"output 0: {said}")
