# Written by `python -m tools.targets litert@2.1`. Do not edit.
