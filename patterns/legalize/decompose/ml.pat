# The ops of ai.onnx.ml that are plain arithmetic.
from onnxc.patterns.legalize.decompose.feature_vectors import feature_columns

# A list has a value for each feature, or one for all.
define per_feature(values, x) {
  require len(values) == 1 or rank(x) <= 2 else "its input has more than two axes"
  => values[0] if len(values) == 1 else values
}

define as_rows(x) {
  require known(rank(x)) else "the rank of its input is not known"
  when rank(x) == 1 => Unsqueeze(x, axes=[0])
  => x
}

adapt scaler {
  match ai.onnx.ml.Scaler(x, offset=offset?, scale=scale?)
  let data = x if dtype(x) == f64 else as_type(x, f32)
  let centred = Sub(data, per_feature(offset, x)) if offset else data
  => as_type(Mul(centred, per_feature(scale, x)) if scale else centred, f32)
  check x: f32["n",2] | f64[2] | i64[3,2], offset: [1.0, 2.5], scale: [0.5, 4.0]
  check x: f32[2,3,2], offset: [1.0], scale: [0.5]
}

adapt normalizer {
  match ai.onnx.ml.Normalizer(x, norm=kind)
  let data = as_type(x, f32)
  let norm = (ReduceMax(data, axes=[-1]) if kind == "MAX" else ReduceL1(data, axes=[-1]) if kind == "L1"
    else ReduceL2(data, axes=[-1]))
  # A row whose norm is zero stays as it is.
  => Div(data, Add(norm, Cast(Equal(norm, 0.0), to=f32)))
  check x: f32[3,4] | i64[4] | input([[0.0, 0.0], [0.0, -3.0], [-1.0, -3.0]]), kind: "MAX" | "L1" | "L2"
}

adapt binarizer {
  match ai.onnx.ml.Binarizer(x, threshold=threshold)
  => rounded_like(Greater(x if is_float(x) else Cast(x, to=f64), threshold), x)
  check x: f32[3,4] | input([0.5, 0.6]), threshold: 0.5 | -1.0
}

adapt imputer {
  match ai.onnx.ml.Imputer(x, imputed_value_floats=floats?, imputed_value_int64s=ints?, replaced_value_float=float_gap,
    replaced_value_int64=int_gap)
  require (floats if is_float(x) else ints) else "it has no values of its input's type"
  when not is_float(x) => Where(Equal(x, int_gap), per_feature(ints, x), x)
  => Where(Equal(x, float_gap) if float_gap == float_gap else IsNaN(x), per_feature(floats, x), x)
  check x: input([[1.0, nan], [nan, 2.0]]), floats: [7.0] | [7.0, 8.0], float_gap: nan | 1.0, int_gap: 0
  check x: input([[1, 0], [0, 2]]), ints: [7] | [7, 8], float_gap: 0.0, int_gap: 0 | 2
}

define linear_scores(x, coefficients, intercepts, count) {
  let weights = Transpose(Reshape(f32(coefficients), [count, -1]), perm=[1,0])
  let product = MatMul(as_type(as_rows(x), f32), weights)
  => Add(product, intercepts) if intercepts else product
}

define transformed(scores, transform) {
  require transform in ["NONE", "SOFTMAX", "LOGISTIC"] else "its post_transform is SOFTMAX_ZERO or PROBIT"
  => Softmax(scores, axis=1) if transform == "SOFTMAX" else Sigmoid(scores) if transform == "LOGISTIC" else scores
}

adapt linear_regressor {
  match ai.onnx.ml.LinearRegressor(x, coefficients=coefficients, intercepts=intercepts?, targets=count,
    post_transform=transform)
  require count > 1 or transform == "NONE" else "runtimes disagree on how a single score is transformed"
  => transformed(linear_scores(x, coefficients, intercepts, count), transform)
  check x: f32["n",3] | f32[3], coefficients: [1.0, -2.0, 0.5, 3.0, 0.25, -1.0], intercepts: none | [0.5, -1.0],
    count: 2, transform: "NONE" | "SOFTMAX" | "LOGISTIC"
  check x: f32[2,2], coefficients: [1.0, -2.0], intercepts: [0.5], count: 1, transform: "NONE"
}

adapt linear_classifier {
  match ai.onnx.ml.LinearClassifier(x, coefficients=coefficients, intercepts=intercepts?, classlabels_ints=ints?,
    classlabels_strings=strings?, post_transform=transform, multi_class=_)
  let labels = string(strings) if strings else i64(ints)
  let count = len(intercepts) if intercepts else len(coefficients) // dim(x, -1)
  require count > 1 and count == len(labels) else "runtimes disagree on how one score serves two classes"
  let scores = linear_scores(x, coefficients, intercepts, count)
  => Gather(labels, ArgMax(scores, axis=1, keepdims=0)), transformed(scores, transform)
  check x: f32["n",3] | i64[3], coefficients: [1.0, -2.0, 0.5, 3.0, 0.25, -1.0], intercepts: [0.5, -1.0],
    ints: [7, 3], transform: "NONE" | "SOFTMAX" | "LOGISTIC"
  check x: f64[4,1], coefficients: [1.0, -2.0], intercepts: [0.5, -1.0], strings: ["a", "b"], transform: "NONE"
}

adapt array_feature_extractor {
  match ai.onnx.ml.ArrayFeatureExtractor(x, indices)
  => Gather(as_rows(x), Reshape(indices, [-1]), axis=-1)
  check x: f32[4] | i64[3,4] | f32[2,3,4], indices: [3,0] | 2 | within(i64[2,2], 0, 3)
}

adapt feature_vectorizer {
  match ai.onnx.ml.FeatureVectorizer(*xs, inputdimensions=widths)
  => feature_columns(xs, widths)
  check xs: [f32["n",2], f32["n",3]] | [i64[2], i64[3]] | [f32[2,2,2], f32[2,1]], widths: [2,3] | [3,1]
}

# Compared as floats, a huge number or a NaN needs no integer to hold it.
adapt one_hot_encoder_of_floats {
  match ai.onnx.ml.OneHotEncoder(Cast(x, to=i64), cats_int64s=categories, zeros=_)
  require dtype(x) == f32 and max(abs(array(categories))) < counting_limit() and opset() >= 11
  => Cast(Equal(Unsqueeze(Mul(Sign(x), Floor(Abs(x))), axes=[-1]), f32(categories)), to=f32)
  check x: input([1.0, 2.7, -4.2, -0.5, 1e12]), categories: [2, -4, 1, 0]
}

adapt one_hot_encoder {
  match ai.onnx.ml.OneHotEncoder(x, cats_int64s=categories, zeros=_)
  require dtype(x) != string else "its categories are strings"
  => Cast(Equal(Unsqueeze(as_type(x, i64), axes=[-1]), categories), to=f32)
  check x: i64[2,3] | input([1.0, 2.7, -4.2]), categories: [2, -4, 1]
}
