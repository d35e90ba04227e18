"""Time and accuracy beside PlantCV and anomalib's PatchCore: ``python -m benchmarks.peers``.

Run ``make peers`` first. The peers are fitted on every second fruit of the set `light-box`, and all
methods are tested on the others. Our models have seen no photo from that camera.
"""

import argparse
import os
from pathlib import Path

from pomograde.runtime.threads import ONE_THREAD


def main() -> None:
    """Compare the methods asked for, or all."""
    os.environ.update(ONE_THREAD)  # Before numpy loads. The peers inherit it.
    from benchmarks.peers.comparison import compare

    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers", description=__doc__)
    parser.add_argument("light_box", type=Path, help="the folder of the set light-box")
    parser.add_argument("methods", nargs="*", metavar="METHOD", help="by default, all")
    parser.add_argument("--peers", type=Path, default=Path(".peers"), help="from make peers")
    parser.add_argument("--cpu-time", action="store_true", help="for a computer that is busy")
    options = parser.parse_args()
    compare(options.light_box, options.peers, options.methods, processor_time=options.cpu_time)


if __name__ == "__main__":
    main()
