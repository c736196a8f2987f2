from onnxc.patterns.legalize.versions.label_encoder import as_lists, default_of, default_then, entries, has_lists,
  last_places, positions, value_for_nan
from "shape_math.pat" import typed

# The default is first in the table, and a key's position counts from 1.
define looked_up(position, values, rest) {
  => Gather@1(default_then(default_of(rest), values), position)
}

define position_by_comparison(x, keys) {
  let hits = Cast(Equal(Unsqueeze(x, axes=[-1]), keys), to=i32)
  => ReduceSum(Mul(hits, positions(keys)), axes=[-1], keepdims=0)
}

adapt label_encoder_classes_to_table {
  match ai.onnx.ml.LabelEncoder@1(x, classes_strings=classes, default_int64=number, default_string=word)
  let keys, values = last_places(classes)
  when dtype(x) == string => ai.onnx.ml.LabelEncoder@2(x, keys_strings=keys, values_int64s=values, default_int64=number)
  => ai.onnx.ml.LabelEncoder@2(x, keys_int64s=range(len(classes)), values_strings=classes, default_string=word)
  check x: string[9] | within(i64[9], -1, 3), classes: ["b", "a", "b"], number: 7, word: "?"
}

adapt label_encoder_table_to_classes {
  match ai.onnx.ml.LabelEncoder@2(x, **rest)
  require value_for_nan(rest) == none else "a key is NaN, which matches only the same bits"
  let keys, values = entries(rest, 0)
  let place = ai.onnx.ml.LabelEncoder@1(x, classes_strings=keys, default_int64=-1)
  when dtype(x) == string => looked_up(Add(place, 1), values, rest)
  => looked_up(position_by_comparison(x, keys), values, rest)
  check x: string[9], keys_strings: ["b", "a", "b"], values_floats: [0.5, 1.5, 2.5], default_float: 9.0
  check x: i64[2,9], keys_int64s: [3, -2], values_strings: ["a", "b"]
}

# Version 2 does not say which of two equal keys wins. In onnxruntime the first does.
adapt label_encoder_up {
  match ai.onnx.ml.LabelEncoder@2(x, **rest)
  require value_for_nan(rest) == none else "a key is NaN, which matches only the same bits"
  let keys, values = entries(rest, 0)
  let table = as_lists(keys, values, default_of(rest))
  => ai.onnx.ml.LabelEncoder@4(x, **table)
  check x: string[9], keys_strings: ["b", "a", "b"], values_int64s: [1, 2, 3], default_int64: none | 9
}

adapt label_encoder_down {
  match y = ai.onnx.ml.LabelEncoder@4(x, **rest)
  let keys, values = entries(rest, -1)
  let table = as_lists(keys, values, default_of(rest)) if has_lists(values) else as_lists(keys, positions(keys), 0)
  let found = ai.onnx.ml.LabelEncoder@2(typed(x, i64) if is_int(x) else x, **table)
  let position = position_by_comparison(x, keys) if dtype(x) == f64 else found
  let result = found if has_lists(values) and dtype(x) != f64 else looked_up(position, values, rest)
  when value_for_nan(rest) == none => result
  => Where(IsNaN(x), value_for_nan(rest), result)
  check x: string[9], keys_strings: ["b", "a"], values_tensor: i16([1, 2]), default_tensor: i16([9])
  check x: input(f64([0.1, 0.2, nan])), keys_tensor: f64([0.1, nan]), values_strings: ["a", "b"]
  check x: input([1.0, 2.0, nan]), keys_floats: [nan, 2.0], values_int64s: [5, 6]
  check x: input(i32([1, 2])), keys_tensor: i32([1, 1]), values_tensor: i64([5, 6]), default_tensor: i64([0]),
    expect: [6, 0]
}
