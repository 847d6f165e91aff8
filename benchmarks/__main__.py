"""Run some benchmarks. Each measurement is one line of JSON, which names the hardware and the commit."""

import argparse
import json
import platform
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

from benchmarks.harness.given import Given
from gtnrec.core import threads

# Each is a function that takes a `Given` and yields rows. It is imported only if it runs, as are its peers.
BENCHMARKS = {
    "features": "speed.features:features",
    "serving": "speed.serving:serving",
    "conditions": "speed.catalogue:conditions",
    "large-catalogue": "speed.catalogue:large_catalogue",
    "reading": "speed.reading:reading",
    "scaling": "speed.scaling:fits",
    "audit-scaling": "speed.scaling:audits",
    "sharding": "speed.sharding:sharding",
    "filter": "speed.filter:trend_filter",
    "lightgcn": "speed.lightgcn:lightgcn",
    "fits": "accuracy.fits:whole_commands",
    "fits-in-process": "accuracy.fits:in_process",
    "sasrec": "accuracy.ordered:beside_sasrec",
    "shuffled-ties": "accuracy.ordered:shuffled_ties",
    "ablation": "accuracy.ablation:ablation",
    "new-items": "accuracy.placements:new_items",
    "audiences": "accuracy.placements:audiences",
    "updates": "accuracy.updates:updates",
    "genres": "accuracy.genres:genres",
    "weights": "accuracy.weights:weights",
    "shapes": "accuracy.shapes:shapes",
    "spammers": "trust.fraud:spammers",
    "rings": "trust.fraud:planted",
    "false-alarms": "trust.fraud:false_alarms",
    "noise": "trust.noise:noise",
    "noisy-updates": "trust.noise:noisy_updates",
    "regret": "trust.noise:regret",
    "clipping": "trust.clipping:clipping",
    "stray-dates": "trust.defaults:stray_dates",
    "bestsellers": "trust.defaults:bestsellers",
    "racing": "trust.racing:racing",
}


def main():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="+", choices=BENCHMARKS, metavar="NAME", help=", ".join(BENCHMARKS))
    Given.declare(parser)
    arguments = vars(parser.parse_args())
    names, version = arguments.pop("names"), commit()
    for name in names:
        for row in resolve_name(f"benchmarks.{BENCHMARKS[name]}")(Given(**arguments)):
            rounded = {key: float(f"{x:.4g}") if isinstance(x, float) else x for key, x in row.items()}
            print(json.dumps({"benchmark": name, **rounded, **hardware(), "commit": version}), flush=True)


def commit():
    """It ends in "-dirty" if files have changed since. Outside a clone it is unknown."""
    line = ["git", "describe", "--always", "--dirty"]
    found = subprocess.run(line, cwd=Path(__file__).parent, capture_output=True, text=True)
    return found.stdout.strip() or "unknown"


def hardware():
    from numba.core.registry import cpu_target

    about = Path("/proc/cpuinfo")
    lines = about.read_text().splitlines() if about.exists() else []
    names = (line.partition(": ")[2] for line in lines if line.startswith("model name"))
    name, torch = f"{next(names, platform.machine())}, {threads.count()} cores", sys.modules.get("torch")
    if torch and torch.cuda.is_initialized():
        name += f", {torch.cuda.get_device_name()}"
    return {"hardware": name, "compiled_for": cpu_target.target_context.codegen().magic_tuple()[1]}


if __name__ == "__main__":
    main()
