"""An old parser of ONNX's text syntax knows neither `[name]` before a node nor `""` for an absent value."""

import re

import onnx.parser

_ABSENT = re.compile(r"""(?<=[(,]) *""(?= *[,)=])""")
_NAME = re.compile(r"""(?<=[\s{])\["?(\w+)"?\] (?=[\w, ]+=)""")


def with_newer_syntax(parse_model):
    """Each name becomes a node of its own, which then hands it to the next."""

    def parse(text):
        try:
            return parse_model(text)
        except onnx.parser.ParseError:
            proto = parse_model(_NAME.sub(r"\1 = NameOfNext() ", _ABSENT.sub("absent_value", text)))
        for body in (proto.graph, *proto.functions):
            _restore(body)
        return proto

    return parse


def _restore(graph):
    for index, node in reversed(list(enumerate(graph.node))):
        for names in (node.input, node.output):
            names[:] = ["" if name == "absent_value" else name for name in names]
        for attribute in node.attribute:
            _restore(attribute.g)
        if node.op_type == "NameOfNext":
            graph.node[index + 1].name = node.output[0]
            del graph.node[index]
