"""Run the passes on random models, and report each fault with a small model that shows it.

python -m tools.fuzz --count 50000 --jobs 2 --out faults/
"""

from __future__ import annotations

import argparse
import os
import sys
import time
from collections import Counter
from pathlib import Path

from tools.fuzz.trial import Verdict
from tools.fuzz.workers import results_of


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--start", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--jobs", type=int, default=1, help="the number of worker processes")
    parser.add_argument("--out", type=Path, help="a folder for the reduced models")
    parser.add_argument("--first", action="store_true", help="stop at the first seed with a fault")
    args = parser.parse_args()
    tally, models, began = Counter[str](), 0, time.monotonic()
    try:
        seeds = range(args.start, args.start + args.count)
        for done, (seed, results) in enumerate(results_of(seeds, args.jobs, args.out), 1):
            models += bool(results)
            tally.update([str(verdict) for _, verdict, _ in results] or ["models that onnxruntime cannot run"])
            for pipeline, verdict, detail in results:
                if verdict.is_fault:
                    print(f"seed {seed}: {verdict}: {pipeline}: {detail[:500]}", flush=True)
            if args.first and any(verdict.is_fault for _, verdict, _ in results):
                break
            if done % 1000 == 0:
                print(f"{models} models so far: {_counts(tally)}", file=sys.stderr, flush=True)
    finally:
        spent = f"{time.monotonic() - began:.0f} s, {sum(os.times()[:4]):.0f} s of CPU"
        print(f"{models} models in {spent}: {_counts(tally)}")
    return int(any(tally[verdict] for verdict in Verdict if verdict.is_fault))


def _counts(tally: Counter[str]) -> str:
    return ", ".join(f"{number} {verdict}" for verdict, number in tally.most_common())


if __name__ == "__main__":
    sys.exit(main())
