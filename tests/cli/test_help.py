"""onnxc opt --help."""

import re
import shlex

import pytest

from onnxc.cli import _parser
from onnxc.cli.opt_help import EXAMPLES, GROUPS
from onnxc.pipeline.options import SETTINGS, Options
from onnxc.pipeline.planning import plan_pipeline


def test_every_flag_is_in_one_group(onnxc_command):
    """If this fails for a new flag, add it to GROUPS."""
    _, _, examples, *sections = onnxc_command("opt", "--help")[1].split("\n\n")
    listed = {text.partition(":")[0]: set(re.findall(r"(?m)^  (?:-\w.*?, )?(--[\w-]+)", text)) for text in sections}
    grouped = {title: set(flags.split()) for title, flags in GROUPS.items()}
    assert listed == {"positional arguments": set(), "options": {"--help"}, **grouped}
    assert examples.startswith("examples:")


@pytest.mark.parametrize("example", EXAMPLES.values())
def test_each_example_is_a_valid_request(example):
    args = _parser().parse_args(["opt", *shlex.split(example)])
    assert plan_pipeline(None, Options.of({name: getattr(args, name) for name in SETTINGS if name in args}))
