define total(x) {
  => ReduceSum(x, keepdims=0)
}

adapt negative_log_likelihood {
  match NegativeLogLikelihoodLoss(x, labels, weights?, ignore_index=ignore?, reduction=reduction)
  let wanted = as_type(labels, i64)
  let counts = Not(Equal(wanted, ignore))
  let classes = wanted if ignore == none else Mul(wanted, Cast(counts, to=i64))
  let picked = Neg(widened(Squeeze(GatherElements(x, Unsqueeze(classes, axes=[1]), axis=1), axes=[1])))
  let class_weights = Gather(widened(weights), classes)
  let weighted = picked if weights == none else Mul(picked, class_weights)
  # An ignored element may be infinite, so multiplying it by 0 could give NaN.
  let losses = weighted if ignore == none else Where(counts, weighted, 0.0)
  let kept = rounded_like(counts, picked)
  let shares = class_weights if ignore == none else kept if weights == none else Mul(class_weights, kept)
  when reduction == "none" => rounded_like(losses, x)
  when reduction == "sum" => rounded_like(total(losses), x)
  when weights == none and ignore == none => rounded_like(ReduceMean(losses, keepdims=0), x)
  => rounded_like(Div(total(losses), total(shares)), x)
  check x: f32[3,4,2], labels: within(i64[3,2], 0, 3), weights: none | within(f32[4], 1, 2), ignore: none | 1,
    reduction: "none" | "sum" | "mean", target: 11
  check x: f32[3,4], labels: input([2, -100, 0]), ignore: -100, reduction: "mean", target: 9
}

adapt softmax_cross_entropy {
  match loss, log_probabilities = SoftmaxCrossEntropyLoss(x, labels, weights?, **rest)
  let logs = LogSoftmax(x, axis=1)
  => NegativeLogLikelihoodLoss(logs, labels, weights, **rest), logs
  check x: f32[3,4,2], labels: within(i64[3,2], 0, 3), weights: none | within(f32[4], 1, 2), ignore_index: none | 1,
    reduction: "none" | "mean", target: 11
}
