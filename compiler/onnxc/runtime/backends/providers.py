"""Which execution providers can be used, and what to do about one that cannot.

onnxruntime only warns about a provider that is missing or fails to start, and then runs on CPU.
"""

from __future__ import annotations

from collections.abc import Sequence
from importlib import metadata

from onnxc.diagnostics import Diagnostic, OnnxcError, Severity, UsageError, did_you_mean
from onnxc.schema.packages import require_onnxruntime

PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}

_REINSTALL = 'pip uninstall onnxruntime onnxruntime-gpu && pip install "onnxruntime-gpu[cuda,cudnn]"'
_DEVICE_FAULTS = (
    "CUDA failure 35", "CUDA failure 100", "cudaSetDevice", "cudnnCreate", "cublasCreate", "cuDNN is not available",
    "cuDNN is unavailable",
)  # fmt: skip
"""What onnxruntime says when the driver is too old, there is no device, or a library does not start."""


class ProviderError(OnnxcError):
    """A provider is missing, or does not start."""


def raise_if_device_fault(message: str) -> None:
    """cuDNN is loaded when a node first needs it, so this can show as late as a run."""
    if any(fault in message for fault in _DEVICE_FAULTS):
        raise not_started("cuda", message)


def choose_providers(names: Sequence[str]) -> list[str]:
    """Those asked for, each of which must be in the installed onnxruntime; else all that are."""
    for name in names:
        if name not in PROVIDERS:
            remedy = did_you_mean(name, PROVIDERS) or f"the providers are {' and '.join(PROVIDERS)}"
            raise UsageError(Diagnostic("unknown-provider", f"there is no provider '{name}'", remedy=remedy))
    onnxruntime = require_onnxruntime()
    present = [name for name, provider in PROVIDERS.items() if provider in onnxruntime.get_available_providers()]
    if "cuda" in names and "cuda" not in present:
        message = "the installed onnxruntime has no CUDA provider"
        if _has_both_packages():
            message += ": onnxruntime and onnxruntime-gpu are both installed, and the first has overwritten the second"
        raise ProviderError(Diagnostic("missing-provider", message, remedy=_REINSTALL))
    return list(dict.fromkeys(names)) or present


def installation_warnings() -> list[Diagnostic]:
    if not _has_both_packages():
        return []
    message = "onnxruntime and onnxruntime-gpu are both installed, and each overwrites the files of the other"
    return [Diagnostic("two-runtimes", message, remedy=_REINSTALL, severity=Severity.WARNING)]


def not_started(provider: str, cause: str = "") -> ProviderError:
    message = f"the {provider.upper()} provider does not start{cause and f' ({cause})'}, so nothing was measured on it"
    remedy = f"check the driver with nvidia-smi, and install the CUDA and cuDNN that it needs: {_REINSTALL}"
    return ProviderError(Diagnostic("provider-failed", message, remedy=remedy))


def _has_both_packages() -> bool:
    try:
        return all(metadata.version(name) for name in ("onnxruntime", "onnxruntime-gpu"))
    except metadata.PackageNotFoundError:
        return False
