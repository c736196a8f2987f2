from onnxc.patterns.legalize.versions.tree_ensemble import as_ensemble, as_regressor, has_base_without_vote,
  has_doubles, has_negative_votes, has_one_score, with_float_lists
from "shape_math.pat" import typed
from onnxc.patterns.common.pool_windows import setting
from onnxc.patterns.legalize.versions.tree_ensemble import may_lead_without_vote
from onnxc.patterns.legalize.versions.forest import read_forest
from onnxc.patterns.legalize.workarounds.tree_walk import sum_of_votes

adapt regressor_float_lists {
  match ai.onnx.ml.TreeEnsembleRegressor@3(x, **rest)
  require not has_doubles(rest) else "its doubles do not fit float32"
  let lists = with_float_lists(rest)
  => ai.onnx.ml.TreeEnsembleRegressor@1(x, **lists)
  check x: f64[6,1], nodes_treeids: [0,0,0], nodes_nodeids: [0,1,2], nodes_featureids: [0,0,0], n_targets: 1,
    nodes_modes: ["BRANCH_LT", "LEAF", "LEAF"], nodes_values_as_tensor: f64([0.25,0,0]), nodes_truenodeids: [1,0,0],
    nodes_falsenodeids: [2,0,0], target_treeids: [0,0], target_nodeids: [1,2], target_ids: [0,0],
    target_weights_as_tensor: f64([1,2])
}

adapt classifier_float_lists {
  match ai.onnx.ml.TreeEnsembleClassifier@3(x, **rest)
  require not has_doubles(rest) else "its doubles do not fit float32"
  let lists = with_float_lists(rest)
  => ai.onnx.ml.TreeEnsembleClassifier@1(x, **lists)
  check x: f64[6,1], nodes_treeids: [0,0,0], nodes_nodeids: [0,1,2], nodes_featureids: [0,0,0],
    nodes_modes: ["BRANCH_LT", "LEAF", "LEAF"], nodes_values_as_tensor: f64([0.25,0,0]), nodes_truenodeids: [1,0,0],
    nodes_falsenodeids: [2,0,0], class_treeids: [0,0], class_nodeids: [1,2], class_ids: [0,2],
    class_weights_as_tensor: f64([1,2]), classlabels_int64s: [4,5,6]
}

define walked(x, trees, count, aggregate, transform) {
  require aggregate in ["SUM", "AVERAGE"] else "it takes the least or the largest vote"
  require transform == "NONE" else "it has a post_transform"
  => sum_of_votes(x, trees, count, averaged=aggregate == "AVERAGE")
}

# A target without any kernel for trees gets lookups at once, since a TreeEnsemble repeats a tree for each vote of a leaf.
define scores(x, trees, rest, voters, count, transform) {
  require maybe(rank(x) == 2) else "its input is no matrix"
  let type = f32 if dtype(x) == f32 and not has_doubles(rest) else f64
  let ensemble = as_ensemble(rest, voters, count, type, transform)
  when not (has_op("ai.onnx.ml.TreeEnsemble") or has_op("ai.onnx.ml.TreeEnsembleRegressor")) =>
    walked(typed(x, type), trees, count, setting(rest, "aggregate_function") if voters == "target"
      else "SUM", transform)
  => ai.onnx.ml.TreeEnsemble@5(typed(x, type), **ensemble)
}

# onnxruntime swaps TreeEnsemble's codes for SOFTMAX and LOGISTIC, so these two become ops of their own.
define transformed(raw, x, trees, rest, voters, count, transform) {
  when transform == "NONE" => typed(raw, f32)
  when transform == "SOFTMAX" => Softmax(typed(raw, f32), axis=1)
  when transform == "LOGISTIC" => Sigmoid(typed(raw, f32))
  => typed(scores(x, trees, rest, voters, count, transform), f32)
}

family Regressor = ai.onnx.ml.TreeEnsembleRegressor@1 | ai.onnx.ml.TreeEnsembleRegressor@3
family Classifier = ai.onnx.ml.TreeEnsembleClassifier@1 | ai.onnx.ml.TreeEnsembleClassifier@3

adapt regressor_as_ensemble for R in Regressor {
  match R(x, n_targets=count, post_transform=transform, **rest)
  require count > 1 or transform in ["NONE", "PROBIT"] else "runtimes disagree on post_transform for a single target"
  let trees = read_forest(rest, "target")
  require not has_base_without_vote(trees) else "runtimes disagree on the base value of a target that gets no vote"
  => transformed(scores(x, trees, rest, "target", count, "NONE"), x, trees, rest, "target", count, transform)
  check x: f32[9,2] | f64[9,2], nodes_treeids: [0,0,0,0,0,1], nodes_nodeids: [0,1,2,3,4,0], count: 2,
    nodes_featureids: [0,0,1,0,0,0], nodes_modes: ["BRANCH_LT", "LEAF", "BRANCH_GTE", "LEAF", "LEAF", "LEAF"],
    nodes_values: [-0.25,0,0.1,0,0,0], nodes_truenodeids: [1,0,3,0,0,0], nodes_falsenodeids: [2,0,4,0,0,0],
    target_treeids: [0,0,0,0,1], target_nodeids: [1,1,3,4,0], target_ids: [0,1,1,0,1], target_weights: [1,2,3,4,2.5],
    aggregate_function: "SUM" | "AVERAGE" | "MAX", base_values: none | [0.0,-1.0], transform: "NONE" | "SOFTMAX",
    target: 5
}

adapt classifier_as_ensemble for C in Classifier {
  match C(x, classlabels_int64s=numbers?, classlabels_strings=words?, post_transform=transform, **rest)
  let labels = numbers or words
  let trees = read_forest(rest, "class")
  require len(labels) > 2
  require not may_lead_without_vote(trees, len(labels))
    else "a class that gets no vote could win, where onnxruntime skips it"
  let raw = scores(x, trees, rest, "class", len(labels), "NONE")
  => Gather@1(labels, ArgMax(raw, axis=1, keepdims=0)),
    transformed(raw, x, trees, rest, "class", len(labels), transform)
  check x: f32[6,1], nodes_treeids: [0,0,0], nodes_nodeids: [0,1,2], nodes_featureids: [0,0,0],
    nodes_modes: ["BRANCH_LT", "LEAF", "LEAF"], nodes_values: [0.25,0,0], nodes_truenodeids: [1,0,0],
    nodes_falsenodeids: [2,0,0], class_treeids: [0,0,0], class_nodeids: [1,2,2], class_ids: [0,1,2],
    class_weights: [1,2,3], words: ["a", "b", "c"], transform: "NONE" | "LOGISTIC" | "SOFTMAX_ZERO", target: 5,
    base_values: none | [0.5,-1.5,-3.0]
}

# Exporters give two classes one score, and onnxruntime derives the other: the score is a probability if no weight is
# negative, and otherwise a margin.
adapt binary_classifier_as_ensemble for C in Classifier {
  match C(x, classlabels_int64s=numbers?, classlabels_strings=words?, post_transform=transform, **rest)
  let labels = numbers or words
  let trees = read_forest(rest, "class")
  require len(labels) == 2
  let is_margin = has_negative_votes(trees)
  require has_one_score(trees) and (transform == "NONE" or (is_margin and transform == "LOGISTIC"))
    else "with two classes, only onnxruntime defines the scores, and these are in none of the usual forms"
  let score = scores(x, trees, rest, "class", 1, "NONE")
  let label = Gather@1(labels, Reshape(Cast(Greater(score, 0 if is_margin else 0.5), to=i64), [-1]))
  let both = Concat(Neg(score) if is_margin else Sub(1, score), score, axis=1)
  => label, transformed(both, x, trees, rest, "class", 2, transform)
  check x: f32[6,1], nodes_treeids: [0,0,0], nodes_nodeids: [0,1,2], nodes_featureids: [0,0,0],
    nodes_modes: ["BRANCH_LT", "LEAF", "LEAF"], nodes_values: [0.25,0,0], nodes_truenodeids: [1,0,0],
    nodes_falsenodeids: [2,0,0], class_treeids: [0,0], class_nodeids: [1,2], class_ids: [0,0], numbers: [4,7],
    class_weights: [0.4,0.8] | [-1,0.3], base_values: none | [0.2], transform: "NONE" | "LOGISTIC", target: 5
}

adapt ensemble_as_regressor {
  match ai.onnx.ml.TreeEnsemble@5(x, **rest)
  require dtype(x) != f64 else "TreeEnsembleRegressor gives only float32"
  require setting(rest, "post_transform") not in [1, 2] else "onnxruntime and the standard swap SOFTMAX and LOGISTIC"
  let trees = as_regressor(rest)
  => typed(ai.onnx.ml.TreeEnsembleRegressor@3(typed(x, f32), **trees), dtype(x))
  check x: input([[1.0], [2.0], [3.0], [-4.0], [nan]]), n_targets: 2, tree_roots: [0,2], nodes_modes: u8([6,0,0]),
    nodes_featureids: [0,0,0], nodes_splits: f32([0,0.5,0]), membership_values: f32([1,3,nan]),
    nodes_trueleafs: [1,1,1], nodes_truenodeids: [0,1,3], nodes_falseleafs: [0,1,1], nodes_falsenodeids: [1,2,3],
    leaf_targetids: [0,1,0,1], leaf_weights: f32([1,2,3,4]), nodes_missing_value_tracks_true: none | [0,1,0],
    aggregate_function: 0 | 1 | 3, target: 3 | 1
}
