import numpy as np
import pytest
from onnx import numpy_helper

from onnxc import OnnxcError
from onnxc.runtime.backends.base import RunError
from onnxc.runtime.inputs.request import InputRequest
from onnxc.runtime.inputs.sets import input_sets
from onnxc.runtime.runner import Runner
from onnxc.schema import Registry
from onnxc.serde import lift
from tests.support import codes, model, normal

ADD = "g (float[n,2] x, int32[1] k) => (float[n,2] y, int32[1] j) { y = Add(x, x) j = Neg(k) }"
GOOD = {"x": normal(3, 2), "k": np.array([1], np.int32)}


def sets(text, given=(), dims=None, ranges=None, **weights):
    proto, registry = model(text), Registry()
    proto.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in weights.items())
    return input_sets(Runner(lift(proto, registry), registry), InputRequest(given, dims or {}, ranges or {})).all


def test_indices_stay_within_the_smallest_table_that_they_reach():
    text = """g (int64[batch,seq] ids) => (float[?,?,?] a, float[?,?] b) {
        a = Gather(large, ids) flat = Flatten<axis = 0>(ids) small_ids = Cast<to = 6>(flat)
        c = Gather<axis = 1>(small, small_ids) b = Flatten(c) }"""
    first, second = sets(text, large=normal(900, 2), small=normal(2, 300))
    assert 100 < max(first["ids"].max(), second["ids"].max()) < 300
    assert first["ids"].shape[0] != second["ids"].shape[0] and first["ids"].shape[1] != second["ids"].shape[1]


def test_indices_take_in_the_special_tokens_at_both_ends_of_a_vocabulary():
    text = "g (int64[batch,seq] ids) => (float[?,?,?] y) { y = Gather(table, ids) }"
    for feeds in sets(text, table=normal(30000, 1)):
        assert {0, 1, 2, 29999} <= set(feeds["ids"].flat)


@pytest.mark.parametrize("total", ["total", '"past + seq"'])
def test_a_decoder_gets_a_mask_and_positions_that_fit_its_cache(total):
    text = f"""g (int64[batch,{total}] attention_mask, float[batch,2,seq,4] x, int64[batch,seq] position_ids,
                  float[batch,2,past,4] cache) => (float[?,?,?,?] y) {{ y = Concat<axis = 2>(cache, x) }}"""
    feeds, _ = sets(text, dims={"seq": 3, "past": 5})
    assert feeds["attention_mask"].tolist() == [[1] * 8] * 2
    assert feeds["position_ids"].tolist() == [[5, 6, 7]] * 2
    assert feeds["cache"].shape == (2, 2, 5, 4)


def test_lengths_rates_flags_and_modes():
    text = """g (float[batch,time] audio, int64[batch] audio_lengths, int64 sr, bool flag, int64 mode) => (bool y) {
        wanted = Constant<value_int = 77>() y = Equal(mode, wanted) }"""
    first, second = sets(text, dims={"time": 40})
    assert (first["audio_lengths"].tolist(), first["sr"], first["mode"]) == ([40, 40], 16000, 77)
    assert {first["flag"].item(), second["flag"].item()} == {True, False}
    assert second["mode"] != 77


def test_other_sizes_are_tried_until_the_model_runs():
    first, second = sets("g (float[?,?] x) => (float[?,?] y) { y = MatMul(x, w) }", w=normal(512, 2))
    assert first["x"].shape[1] == 512 and not np.array_equal(first["x"], second["x"])
    with pytest.raises(RunError, match="MatMul"):
        sets("g (float[?,?] x) => (float[?,?] y) { y = MatMul(x, w) }", w=normal(77, 2))


def test_a_dim_that_is_free_only_in_name_is_found():
    first, _ = sets("g (float[n,5,time] x, float[2,channels,9] w) => (float[?,?,?] y) { y = Conv(x, w) }")
    assert first["w"].shape == (2, 5, 9)


def test_an_unnamed_dim_of_a_state_is_the_batch():
    text = "g (float[?,?] x, float[2,?,4] h) => (float[?,?] y, float[?,?,?] g) { y = MatMul(x, w) g = Neg(h) }"
    first, _ = sets(text, w=normal(512, 2))
    assert (first["x"].shape, first["h"].shape) == ((1, 512), (2, 1, 4))


def test_numbers_are_positive_only_where_others_give_nan():
    assert sets("g (float[50] x) => (float[50] y) { y = Log(x) }")[0]["x"].min() > 0
    assert sets("g (float[50] x) => (float[50] y) { y = Exp(x) }")[0]["x"].min() < 0


def test_sequences_and_strings_are_made_and_defaults_left_alone():
    text = """g (seq(float[2]) s, string[3] t, float[1] w) => (int64 n, string[3] u) {
        n = SequenceLength(s) u = Identity(t) }"""
    feeds, _ = sets(text, w=normal(1))
    assert list(feeds) == ["s", "t"]
    assert [item.shape for item in feeds["s"]] == [(2,), (2,)] and isinstance(feeds["t"][0], str)


def test_the_same_model_gets_the_same_inputs():
    assert np.array_equal(sets(ADD)[0]["x"], sets(ADD)[0]["x"])


def test_a_dim_that_no_input_has_is_refused():
    with pytest.raises(OnnxcError, match="no input has a dim 'batch'"):
        sets(ADD, dims={"batch": 2})


def test_files_and_mappings_are_read(tmp_path):
    np.savez(tmp_path / "a.npz", **GOOD)
    from_file, from_lists = sets(ADD, [tmp_path / "a.npz", {"x": [[1.0, 2.0]], "k": [4]}])
    assert np.array_equal(from_file["x"], GOOD["x"]) and from_lists["k"] == [4]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"x": normal(3, 3)}, r"is float32\[3, 3\], but the model takes f32\[n,2\]"),
        ({"x": normal(2)}, "but the model takes"),
        ({"k": np.array([2**40])}, "is int64"),
        ({"k": np.array([0.5])}, "is float64"),
        ({"x": [[1.0], [1.0, 2.0]]}, "not an array"),
    ],
)
def test_inputs_that_do_not_fit_are_refused(change, words):
    with pytest.raises(OnnxcError, match=words):
        sets(ADD, [GOOD | change])


def test_every_problem_is_listed():
    with pytest.raises(OnnxcError, match="'k' is not given") as error:
        sets(ADD, [{}])
    assert codes(error) == ["bad-inputs"] * 2


def test_files_that_are_not_inputs_are_refused(tmp_path):
    (tmp_path / "one.npy").write_text("1 2 3")
    np.savez(tmp_path / "pickled.npz", x=np.array([{}], object))
    for name, words in [("one.npy", "not an .npz"), ("pickled.npz", "pickled objects"), ("absent.npz", "absent.npz")]:
        with pytest.raises(OnnxcError, match=words):
            sets(ADD, [tmp_path / name])


ONE = "g (float[n,2] x) => (float[n,2] y) { y = Neg(x) }"


def test_arrays_without_names_go_by_their_order(tmp_path):
    np.save(tmp_path / "one.npy", GOOD["x"])
    np.savez(tmp_path / "one.npz", GOOD["x"])
    np.savez(tmp_path / "two.npz", GOOD["x"], GOOD["k"])
    for feeds in (*sets(ONE, [tmp_path / "one.npy", tmp_path / "one.npz"]), *sets(ADD, [tmp_path / "two.npz"])):
        assert np.array_equal(feeds["x"], GOOD["x"])
    with pytest.raises(OnnxcError, match="'k' is not given"):
        sets(ADD, [tmp_path / "one.npy"])


def test_a_folder_holds_samples_in_the_order_of_their_numbers(tmp_path):
    with pytest.raises(OnnxcError, match="the folder holds no"):
        sets(ONE, [tmp_path])
    for number in (10, 2, 1):
        np.save(tmp_path / f"sample{number}.npy", np.full((1, 2), float(number)))
    (tmp_path / "notes.txt").write_text("not a sample")
    assert [feeds["x"][0, 0] for feeds in sets(ONE, [tmp_path])] == [1, 2, 10]


def test_a_folder_with_a_file_for_each_input_is_one_sample(tmp_path):
    for name, array in GOOD.items():
        np.save(tmp_path / f"{name}.npy", array)
    (feeds,) = sets(ADD, [tmp_path])
    assert feeds["k"] == 1 and np.array_equal(feeds["x"], GOOD["x"])


def test_onnx_test_data_is_read_by_name_or_by_number(tmp_path):
    tensors = {"test_data_set_0": [("x", ""), ("k", "")], "test_data_set_1": [("k", "k"), ("x", "x")]}
    for folder, files in tensors.items():
        (tmp_path / folder).mkdir()
        for index, (key, name) in enumerate(files):
            tensor = numpy_helper.from_array(GOOD[key], name)
            (tmp_path / folder / f"input_{index}.pb").write_bytes(tensor.SerializeToString())
    found = sets(ADD, [tmp_path, tmp_path / "test_data_set_1"])
    assert len(found) == 3 and all(np.array_equal(feeds[key], GOOD[key]) for feeds in found for key in GOOD)
    (tmp_path / "test_data_set_0" / "input_0.pb").write_bytes(b"\xff\xff")
    with pytest.raises(OnnxcError, match="input_0"):
        sets(ADD, [tmp_path])


def test_a_misspelt_input_is_named_beside_the_missing_one():
    with pytest.raises(OnnxcError, match="'x' is not given, and the model has no input 'X'"):
        sets(ADD, [{"X": GOOD["x"], "k": GOOD["k"]}])


def test_a_range_is_covered_to_its_ends():
    first, second = sets(ADD, ranges={"x": (-2, 9000), "k": (4.5, 1e12)})
    assert (first["x"].min(), first["x"].max()) == (-2, 9000)
    assert (first["k"], second["k"]) == (2**31 - 1, 5)


def test_a_range_adds_a_set_to_the_given_ones():
    given, stretched = sets(ADD, [GOOD], ranges={"x": (0, 500)})
    assert np.array_equal(given["x"], GOOD["x"]) and stretched["x"].max() == 500 and stretched["k"] == 1


@pytest.mark.parametrize(("ranges", "words"), [({"xx": (0, 1)}, "did you mean 'x'"), ({"k": (0.2, 0.8)}, "no number")])
def test_a_range_that_cannot_hold_is_refused(ranges, words):
    with pytest.raises(OnnxcError, match=words):
        sets(ADD, ranges=ranges)


def test_samples_take_the_whole_range_of_their_type():
    feeds, _ = sets("g (int16[n] x) => (float[n] y) { y = Cast<to = 1>(x) }")
    assert (feeds["x"].min(), feeds["x"].max()) == (-32768, 32767)
