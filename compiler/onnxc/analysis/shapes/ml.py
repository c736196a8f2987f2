"""Classical machine learning ops, whose element types or widths come from their attributes."""

from __future__ import annotations

import math

from onnxc.analysis.shapes.site import Results, Site, rule
from onnxc.ir import Dim, DType, MapType, SequenceType, TensorType


def _rows(site: Site) -> Dim:
    """A vector is one row."""
    shape = site.shape_if_known(0)
    return None if not shape else 1 if len(shape) == 1 else shape[0]


def _labels(site: Site) -> tuple[DType, int]:
    if strings := site.attr("classlabels_strings"):
        return DType.string, len(strings)
    return DType.i64, len(site.attr("classlabels_ints") or site.attr("classlabels_int64s") or ())


@rule
def tree_classifier(site: Site) -> Results:
    dtype, classes = _labels(site)
    return [TensorType(dtype, (_rows(site),)), (_rows(site), classes or None)]


@rule
def linear_classifier(site: Site) -> Results:
    (dtype, classes), scores = _labels(site), len(site.attr("intercepts") or ())
    width = 2 if (scores, classes) == (1, 2) else scores if scores == classes else None
    return [TensorType(dtype, (_rows(site),)), (_rows(site), width or None)]


@rule
def svm_classifier(site: Site) -> Results:
    dtype, classes = _labels(site)
    # Without probabilities, support vectors give a score for each pair of classes.
    by_pairs = classes > 2 and site.attr("vectors_per_class") and not site.attr("prob_a")
    return [TensorType(dtype, (_rows(site),)), (_rows(site), math.comb(classes, 2) if by_pairs else classes or None)]


@rule
def regressor(site: Site) -> Results:
    counted = next((name for name in ("n_targets", "targets") if name in site.node.op.attrs), None)
    return _rows(site), site.attr(counted) if counted else 1


@rule
def label_encoder(site: Site) -> Results:
    dtype: DType | None
    if site.node.op.version == 1 or "cats_strings" in site.node.op.attrs:
        dtype = {DType.string: DType.i64, DType.i64: DType.string, None: None}.get(site.dtype(0))
    elif (tensor := site.attr("values_tensor")) is not None:
        dtype = tensor.dtype
    else:
        lists = {"values_strings": DType.string, "values_int64s": DType.i64, "values_floats": DType.f32}
        dtype = next((kind for name, kind in lists.items() if name in site.node.attrs), None)
    return TensorType(dtype, site.shape_if_known(0))


@rule
def one_hot_encoder(site: Site) -> Results:
    return *site.shape(0), len(site.attr("cats_int64s") or site.attr("cats_strings"))


@rule
def array_feature_extractor(site: Site) -> Results:
    shape, indices = site.shape(0), site.shape_if_known(1)
    # From a vector, onnxruntime makes a matrix of one row, where onnx's checker expects a vector.
    return (*shape[:-1], None if indices is None else math.prod(indices)) if len(shape) > 1 else None


@rule
def feature_vectorizer(site: Site) -> Results:
    widths = site.attr("inputdimensions")
    return _rows(site), sum(widths) if widths else None


@rule
def dict_vectorizer(site: Site) -> Results:
    given = site.value(0).type
    dtype = given.value.dtype if isinstance(given, MapType) and isinstance(given.value, TensorType) else None
    return TensorType(dtype, (1, len(site.attr("string_vocabulary") or site.attr("int64_vocabulary"))))


@rule
def cast_map(site: Site) -> Results:
    dtype = {"TO_FLOAT": DType.f32, "TO_INT64": DType.i64, "TO_STRING": DType.string}[site.attr("cast_to")]
    return TensorType(dtype, (1, site.attr("max_map") if site.attr("map_form") == "SPARSE" else None))


@rule
def tf_idf(site: Site) -> Results:
    return *site.shape(0)[:-1], max(site.attr("ngram_indexes")) + 1


@rule
def zip_map(site: Site) -> Results:
    return SequenceType(MapType(_labels(site)[0], TensorType(DType.f32, ())))
