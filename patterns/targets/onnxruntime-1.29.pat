# What the CPU kernels of this release and all older ones reject or compute wrongly.

illegal onnxruntime_skip_norm_variance {
  match com.microsoft.SkipLayerNormalization(x, **_)
  => refuse("SkipLayerNormalization takes a variance as E[x²] - E[x]², which cancels")
  check x: f32[1,2,4], skip: f32[1,2,4], gamma: f32[4]
}

illegal onnxruntime_skip_norm_statistics {
  match _, _, inverse, _ = com.microsoft.SkipSimplifiedLayerNormalization(x, **_)
  when inverse != none => refuse("SkipSimplifiedLayerNormalization leaves its statistics unwritten")
  check x: f32[1,2,4], skip: f32[1,2,4], gamma: f32[4]
}

illegal onnxruntime_tree_of_one_leaf {
  match ai.onnx.ml.TreeEnsemble(x, tree_roots=roots, nodes_trueleafs=ends, nodes_falseleafs=other_ends,
    nodes_truenodeids=next, nodes_falsenodeids=other_next, **_)
  when any([ends[i] and other_ends[i] and next[i] == other_next[i] for i in roots])
    => refuse("TreeEnsemble misreads a tree that is one leaf")
  check x: f32[1,1], nodes_modes: u8([0]), nodes_splits: f32([0]), leaf_targetids: [0,0], leaf_weights: f32([1,2]),
    n_targets: 1, nodes_featureids: [0], roots: [0], ends: [1], other_ends: [1], next: [0], other_next: [0]
  allow x: f32[1,1], nodes_modes: u8([0]), nodes_splits: f32([0]), leaf_targetids: [0,0], leaf_weights: f32([1,2]),
    n_targets: 1, nodes_featureids: [0], roots: [0], ends: [1], other_ends: [1], next: [0], other_next: [1]
}
