"""How `onnxc opt --help` is laid out."""

EXAMPLES = {
    "Mend and simplify a model, and check that it computes the same": "in.onnx -o out.onnx --verify",
    "Tune it for onnxruntime, in int8": "in.onnx -o out.onnx --target=onnxruntime --precision=int8 --inputs samples/",
    "Fit it to an edge toolchain": "in.onnx -o out.onnx --target=ncnn --input-shape=x:1,3,224,224",
    "Take it to another opset": "in.onnx -o out.onnx --opset=13",
    "Add steps before and after it": "in.onnx -o out.onnx --preprocess='x:resize,scale(1/255)' --postprocess=y:softmax",
    "Let several models share one file of weights": "first.onnx second.onnx -o folder/ --share-weights",
}
"""The arguments for each job."""

GROUPS = {
    "output": "--output --share-weights --external-data --inline-data --ir-version",
    "toolchain and opset": "--target --opset --domain-opset --without-ops --provider --allow-lossy",
    "precision": "--precision --keep-fp32 --fp16-io --dtype",
    "steps before and after the model": "--preprocess --postprocess",
    "inputs and outputs": (
        "--input-shape --pin --fix-input --io-type --channels-last --no-zipmap --rename --extract-from --extract-to"
        " --expose"
    ),
    "what the inputs hold": "--inputs --input-range --assume --dim",
    "checking the result": "--verify --tolerance --toolchain-python --run --no-run --run-timeout --learn",
    "your own passes, rules and ops": "--passes --patterns --dialect --disable-rule",
    "builds": "--pipeline --config --data-dir --report --depfile --werror --quiet",
    "debugging": "--print-ir-after --timing --max-rewrites",
}
"""Every flag is in one, as a test checks."""


def examples() -> str:
    lines = (f"  # {job}\n  onnxc opt {arguments}" for job, arguments in EXAMPLES.items())
    return "examples:\n" + "\n".join(lines)
