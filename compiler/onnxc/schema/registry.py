"""The op definitions that one context holds."""

from __future__ import annotations

import pickle
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable

from onnxc.diagnostics import did_you_mean
from onnxc.ir import Diagnostic, OpDef
from onnxc.ir.ops import op_key
from onnxc.schema import sources
from onnxc.schema.dialect import Dialect, OpFacts, Step
from onnxc.schema.dialect_file import Mention, read_dialect, reported_at
from onnxc.schema.entries import EntryError, one_of
from onnxc.schema.text_files import files_under, read_text
from onnxc.schema.traits import listed_traits, note_undeclared_traits

_NO_FACTS = OpFacts()


def load_dialects(extra: Iterable[Traversable] = ()) -> dict[str, Dialect]:
    """The built-in files are checked by the tests, so that loading them looks up no schema."""
    dialects: dict[str, Dialect] = pickle.loads(_pickled_builtins())
    built_in_traits = listed_traits(dialects.values())
    scratch = Registry(dialects)
    for mention in _read_all(extra, dialects):
        with reported_at(mention.place):
            _look_up(mention, scratch)
    note_undeclared_traits(dialects.values(), built_in_traits)
    return dialects


@cache
def _pickled_builtins() -> bytes:
    """Each context gets a copy of its own. Unpickling one is many times faster than parsing, or than deepcopy."""
    dialects: dict[str, Dialect] = {}
    _read_all(builtin_dialects(), dialects)
    return pickle.dumps(dialects)


def builtin_dialects() -> list[Traversable]:
    """The files and folders under dialects/, but for targets/, whose files have a format of their own."""
    entries = sorted(files("onnxc.dialects").iterdir(), key=lambda entry: entry.name)
    return [entry for entry in entries if entry.name.endswith(".toml") or (entry.is_dir() and entry.name != "targets")]


def _read_all(places: Iterable[Traversable], dialects: dict[str, Dialect]) -> list[Mention]:
    found = (file for place in places for file in files_under(place, ".toml"))
    return [mention for file in found for mention in read_dialect(read_text(file), str(file), dialects)]


def _look_up(mention: Mention, registry: Registry) -> None:
    """A fact about a misspelt op or parameter would otherwise be ignored without a word."""
    _, domain, op, parameters, steps = mention
    if not registry.is_strict(domain):
        return
    if not (versions := registry.versions(domain, op)):
        remedy = did_you_mean(op, registry.names(domain)) or f"declare it, under [ops.{op}.1]"
        raise EntryError(f"{op_key(domain, op)} is not a known op", remedy)
    for version in steps:
        if version not in versions[1:]:
            remedy = f"key a step by its newer version; the versions are {', '.join(map(str, versions))}"
            raise EntryError(f"{op} has no step to version {version}", remedy)
    for parameter in parameters:
        names = {name for each in registry.definitions(domain, op) for name in (*each.attrs, *each.input_index)}
        one_of(parameter, sorted(names), f"{op} parameter")


class Registry:
    """Loads each definition when it is first asked for, and keeps it for as long as an opset selects it."""

    def __init__(self, dialects: dict[str, Dialect] | None = None) -> None:
        self.dialects = load_dialects() if dialects is None else dialects
        self._definitions: dict[tuple[str, str, int], OpDef] = {}
        self._selected: dict[tuple[str, str, int], OpDef | None] = {}
        self._versions: dict[tuple[str, str], list[int]] = {}
        self._bare_versions: dict[tuple[str, str], list[int]] = {}
        self._nearest: dict[tuple[str, str, int | None], list[OpDef]] = {}
        self._runtime_versions: dict[str, dict[str, list[int]]] = {}

    @property
    def notes(self) -> list[Diagnostic]:
        """Advice on the user's dialect files."""
        return [note for dialect in self.dialects.values() for note in dialect.notes]

    def select(self, domain: str, name: str, opset: int) -> OpDef | None:
        """The version of an op that importing `opset` gives, if any. It may be a deprecated one."""
        try:
            return self._selected[domain, name, opset]
        except KeyError:
            if not (versions := self.versions(domain, name)):
                return None
        version = max((v for v in versions if v <= opset), default=None)
        found = None if version is None else self._definition(domain, name, version)
        self._selected[domain, name, opset] = found
        return found

    def version(self, domain: str, name: str, version: int) -> OpDef:
        found = self.select(domain, name, version)
        assert found is not None, f"{name} has no version {version}"
        return found

    def versions(self, domain: str, name: str) -> list[int]:
        """The op's versions, oldest first; none if it is unknown. This loads no definition."""
        if (domain, name) not in self._versions:
            found = list(self.facts(domain, name).definitions)
            match self._source(domain):
                case "onnx":
                    found += sources.onnx_versions(domain, name)
                case "onnxruntime":
                    found += self._runtime_ops(domain).get(name, ())
            if not found:
                return []  # not remembered: models may bring any number of unknown names
            self._versions[domain, name] = sorted(set(found))
        return self._versions[domain, name]

    def definitions(self, domain: str, name: str) -> list[OpDef]:
        """Each version of the op. This loads them all."""
        return [self.version(domain, name, version) for version in self.versions(domain, name)]

    def names(self, domain: str) -> list[str]:
        ops = self.dialects[domain].ops if domain in self.dialects else {}
        declared = [name for name, facts in ops.items() if facts.definitions]
        match self._source(domain):
            case "onnx":
                declared += sources.onnx_names(domain)
            case "onnxruntime":
                declared += self._runtime_ops(domain)
        return sorted(set(declared))

    def newest_opset(self, domain: str) -> int | None:
        """None where nobody publishes a limit."""
        return sources.onnx_newest_opset(domain) if self._source(domain) == "onnx" else None

    def is_too_new(self, domain: str, name: str, version: int | None = None) -> bool:
        """Whether a dialect speaks of the op, but the installed onnx came before it, or before this version of it."""
        if (newest := self.newest_opset(domain)) is None or name not in self.dialects[domain].ops:
            return False
        if version is None or not (versions := self.versions(domain, name)):
            return not self.bare_versions(domain, name)
        return version > newest and version not in versions and version in self.facts(domain, name).steps

    def is_strict(self, domain: str) -> bool:
        """False where signatures vary with the installed runtime, so that a misfit proves nothing."""
        return self._source(domain) != "onnxruntime"

    def is_custom(self, domain: str, name: str) -> bool:
        """Whether only a dialect file declares the op, so that no runtime at hand knows it."""
        return bool(self.facts(domain, name).definitions) and self._source(domain) != "onnx"

    def facts(self, domain: str, name: str) -> OpFacts:
        dialect = self.dialects.get(domain)
        return dialect.ops.get(name, _NO_FACTS) if dialect else _NO_FACTS

    def facts_of(self, op: OpDef) -> OpFacts:
        return self.facts(op.domain, op.name) if op.known else _NO_FACTS

    def steps_between(self, domain: str, name: str, one: int, other: int) -> list[Step | None]:
        """The class of each step from the older version to the newer; None where no dialect gives it."""
        steps = self.facts(domain, name).steps
        return [steps.get(v) for v in self.versions(domain, name) if min(one, other) < v <= max(one, other)]

    def bare_versions(self, domain: str, name: str) -> list[int]:
        """The versions that mean what the op's name alone does in a rule."""
        if found := self._bare_versions.get((domain, name)):
            return found
        if not (versions := self.versions(domain, name)):
            return []
        opset = self.dialects[domain].bare_opset or versions[-1]
        anchor = max((v for v in versions if v <= opset), default=versions[0])
        breaks = {Step.MEANING, None}
        found = [v for v in versions if breaks.isdisjoint(self.steps_between(domain, name, v, anchor))]
        if any(anchor < v <= opset and step in breaks for v, step in self.facts(domain, name).steps.items()):
            return []  # the installed onnx is older than that meaning
        self._bare_versions[domain, name] = found
        return found

    def nearest(self, domain: str, name: str, opset: int | None) -> list[OpDef]:
        """The versions that a rule may emit for the op's name alone, beginning with the one that the opset has."""
        if found := self._nearest.get((domain, name, opset)):
            return found
        if not (versions := self.bare_versions(domain, name)):
            return []
        legal = max((v for v in versions if v <= (opset or versions[-1])), default=0)
        # A version from before an `extended` step may not do what the rule expects, and only its rule can tell.
        steps, usual = self.facts(domain, name).steps, self.dialects[domain].bare_opset or versions[-1]
        floor = max((v for v in versions if v <= usual and steps.get(v) is Step.EXTENDED), default=0)
        ranked = sorted((v for v in versions if v >= floor), key=lambda v: (v < legal, abs(v - legal)))
        found = self._nearest[domain, name, opset] = [self.version(domain, name, v) for v in ranked]
        return found

    def loaded(self) -> list[OpDef]:
        return [self._definitions[key] for key in sorted(self._definitions)]

    def load_opset(self, domain: str, opset: int) -> None:
        for name in self.names(domain):
            self.select(domain, name, opset)

    def unload_opset(self, domain: str, opset: int) -> None:
        """Forget what the opset selected, but for definitions that another loaded opset selects too."""
        self._selected = {key: op for key, op in self._selected.items() if (key[0], key[2]) != (domain, opset)}
        self._definitions = {(op.domain, op.name, op.version): op for op in self._selected.values() if op}
        self._nearest.clear()

    def unload_all(self) -> None:
        for table in (self._definitions, self._selected, self._versions, self._bare_versions, self._runtime_versions):
            table.clear()
        self._nearest.clear()

    def _source(self, domain: str) -> str | None:
        return self.dialects[domain].schemas if domain in self.dialects else None

    def _runtime_ops(self, domain: str) -> dict[str, list[int]]:
        if domain not in self._runtime_versions:
            ops = self._runtime_versions[domain] = {}
            for schema in sources.onnxruntime_schemas(domain):
                ops.setdefault(schema.name, []).append(schema.since_version)
        return self._runtime_versions[domain]

    def _definition(self, domain: str, name: str, version: int) -> OpDef:
        if (domain, name, version) not in self._definitions:
            self._definitions[domain, name, version] = self._load(domain, name, version)
        return self._definitions[domain, name, version]

    def _load(self, domain: str, name: str, version: int) -> OpDef:
        facts = self.facts(domain, name)
        if version in facts.definitions:
            return replace(facts.definitions[version], traits=facts.traits)
        if self._source(domain) == "onnx":
            return sources.define(sources.onnx_schema(domain, name, version), facts.traits)
        schemas = sources.onnxruntime_schemas(domain)
        schema = next(s for s in schemas if (s.name, s.since_version) == (name, version))
        return sources.define(schema, facts.traits)
