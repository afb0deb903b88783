"""Mixed writes, checked against a ledger, under kills, pauses and restarts. Linux only."""

import argparse
import os
import shutil
import signal
import tempfile
import time
from functools import partial
from pathlib import Path

from tests import tiny
from tests.soak.fleet import Fleet
from tests.soak.run import soak

parser = argparse.ArgumentParser(prog="python -m tests.soak", description=__doc__)
parser.add_argument("--seed", type=int, default=0, help="chooses the faults and the writes")
parser.add_argument("--faults", type=int, default=300, help="a quarter go to the embedded server")
parser.add_argument("--checkpoint", type=Path, help="in place of a tiny untrained encoder")
arguments, say = parser.parse_args(), partial(print, flush=True)

# No setting of the caller's may point the soak at a real database.
for name in [name for name in os.environ if name.startswith("HANDFUL_")]:
    del os.environ[name]
os.environ |= {"OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}
signal.signal(signal.SIGTERM, signal.default_int_handler)  # Unwind, so that no process is left.

folder = Path(tempfile.mkdtemp(prefix="handful-soak-"))
say(f"Logs are in {folder}, which is kept if the soak fails.")
if not (checkpoint := arguments.checkpoint):
    backbone, checkpoint = folder / "backbone", folder / "checkpoint"
    tiny.write_backbone(backbone)
    tiny.shaken(tiny.new_model(backbone), size=0.02).checkpoint().save(checkpoint)

quarter = arguments.faults // 4
for start, count in ((Fleet.scaled, arguments.faults - quarter), (Fleet.embedded, quarter)):
    started = time.monotonic()
    with Fleet(folder / start.__name__, checkpoint) as fleet:
        start(fleet)
        faults, calls = soak(fleet, arguments.seed, count, say)
    say(f"The {start.__name__} service survived {count} in {time.monotonic() - started:.0f} s.")
    for (part, fault), number in sorted(faults.items()):
        say(f"{number:8,} {part}: {fault}")
    for name, number in sorted(calls.items()):
        say(f"{number:8,} {name}")
shutil.rmtree(folder)
