"""Turns the schemas of onnx and onnxruntime into op definitions. Their registries are only read."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

import onnx
import onnx.defs

from onnxc.ir import Arity, AttrKind, AttrSpec, OpDef, Param
from onnxc.schema.packages import require_onnxruntime

_VECTOR = re.compile(
    r"(?i)(?<!for )\b1[- ]?d(imensional)?\b|\brank 1\b|\ba vector of|\bshape( is| of)? `?[(\[]\w+,?[)\]]"
)
_SCALAR = re.compile(r"(?i)scalar|\b0[- ]?d\b|broadcast\w* to")


def onnx_schema(domain: str, name: str, opset: int) -> Any:
    try:
        return onnx.defs.get_schema(name, opset, domain)
    except (onnx.defs.SchemaError, TypeError):  # TypeError: the name is not UTF-8, or the opset is huge
        return None


def onnx_has_domain(domain: str) -> bool:
    return domain in onnx.defs.C.schema_version_map()


def onnx_newest_opset(domain: str) -> int:
    return int(onnx.defs.C.schema_version_map()[domain][1])


def onnx_versions(domain: str, name: str) -> list[int]:
    versions: list[int] = []
    opset = onnx_newest_opset(domain)
    while schema := onnx_schema(domain, name, opset):
        versions.insert(0, schema.since_version)
        opset = schema.since_version - 1
    return versions


def onnx_names(domain: str) -> list[str]:
    return sorted(schema.name for schema in onnx.defs.get_all_schemas() if schema.domain == domain)


def onnxruntime_schemas(domain: str) -> list[Any]:
    """These come from the installed build, since its ops gain parameters without a new version."""
    capi = require_onnxruntime(f"look up its own ops in the domain '{domain or 'ai.onnx'}'").capi
    return [schema for schema in capi.onnxruntime_pybind11_state.get_all_operator_schema() if schema.domain == domain]


def define(schema: Any, traits: frozenset[str]) -> OpDef:
    from_onnx = isinstance(schema, onnx.defs.OpSchema)
    attrs = {
        name: AttrSpec(AttrKind(int(spec.type)), spec.required, _default(spec._default_value))
        for name, spec in sorted(schema.attributes.items())
    }
    return OpDef(
        schema.domain,
        schema.name,
        schema.since_version,
        _params(schema, schema.inputs, schema.min_input),
        _params(schema, schema.outputs, schema.min_output),
        attrs,
        traits,
        deprecated=schema.deprecated,
        schema=schema if from_onnx else None,
    )


def _params(schema: Any, formals: Iterable[Any], least_in_all: int) -> tuple[Param, ...]:
    from_onnx = isinstance(schema, onnx.defs.OpSchema)
    return tuple(
        Param(
            formal.name,
            formal.type_str if from_onnx else formal.typeStr,
            frozenset(map(_spelt, _allowed(schema, formal.type_str) if from_onnx else formal.types)),
            Arity(int(formal.option)),
            mixed=not (formal.is_homogeneous if from_onnx else formal.isHomogeneous),
            least=max(least_in_all - index, 0),
            is_vector=_describes_a_vector(formal.description or ""),
        )
        for index, formal in enumerate(formals)
    )


def _describes_a_vector(description: str) -> bool:
    """Schemas give ranks in prose only."""
    return bool(_VECTOR.search(description)) and not _SCALAR.search(description)


def _allowed(schema: Any, type_str: str) -> list[str]:
    """The same as a formal's `types`, which onnx 1.20 cannot return."""
    listed = (each.allowed_type_strs for each in schema.type_constraints if each.type_param_str == type_str)
    return next(listed, [type_str])


def _spelt(kind: str) -> str:
    """As `kind_of` does. Schemas write `map(string,float)` too."""
    return re.sub(r",(\w+)\)", r",tensor(\1))", kind.replace(", ", ",")).replace(",", ", ") if "," in kind else kind


def _default(serialized: bytes) -> Any:
    proto = onnx.AttributeProto.FromString(serialized)
    match AttrKind(proto.type):
        case AttrKind.INT | AttrKind.FLOAT | AttrKind.INTS | AttrKind.FLOATS:
            return onnx.helper.get_attribute_value(proto)
        case AttrKind.STRING:
            return proto.s.decode()
        case AttrKind.STRINGS:
            return [text.decode() for text in proto.strings]
    return None
