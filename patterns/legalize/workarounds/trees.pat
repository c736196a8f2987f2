# Only for a target, since a kernel for trees is far faster than these lookups.
from onnxc.patterns.common.pool_windows import setting
from onnxc.patterns.legalize.workarounds.tree_walk import sum_of_ensemble

adapt tree_ensemble {
  match ai.onnx.ml.TreeEnsemble(x, **rest)
  let aggregate = setting(rest, "aggregate_function")
  require aggregate in [0, 1] else "it takes the least or the largest vote"
  require setting(rest, "post_transform") == 0 else "it has a post_transform"
  => sum_of_ensemble(x, rest, averaged=aggregate == 0)
  check x: input([[1.0, 0.5], [2.0, 0.0], [3.0, 1.0], [-4.0, 0.5], [nan, nan], [0.0, nan]]), n_targets: 2,
    tree_roots: [0,2], nodes_modes: u8([6,0,1]) | u8([6,2,3]) | u8([6,4,5]), nodes_featureids: [0,1,1],
    nodes_splits: f32([0,0.5,0.5]), membership_values: f32([1,3,nan]), nodes_trueleafs: [1,1,1],
    nodes_truenodeids: [0,1,3], nodes_falseleafs: [0,1,1], nodes_falsenodeids: [1,2,4], leaf_targetids: [0,1,0,1,0],
    leaf_weights: f32([1,2,4,8,16]), nodes_missing_value_tracks_true: none | [0,1,1], aggregate_function: 0 | 1
}
