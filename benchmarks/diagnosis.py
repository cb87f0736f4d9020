"""How often the diagnosis is right, and how long it takes: `python -m benchmarks.diagnosis [PART ...]`.

The parts are papers, public, field, campaign, load, factors, baselines, mains and speed.
All of them take about twenty minutes on two cores.
"""

import os
import sys

# As the humwatch command does, before NumPy loads.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from benchmarks import (
    diagnosis_campaign,
    diagnosis_factors,
    diagnosis_load,
    diagnosis_public,
    diagnosis_simulated,
    diagnosis_speed,
)
from benchmarks.report import PUBLIC_DATA, print_table

PARTS = {
    "papers": diagnosis_simulated.papers,
    "public": diagnosis_public.bearings_and_motor,
    "field": diagnosis_simulated.field_bench,
    "baselines": diagnosis_public.baselines,
    "campaign": diagnosis_campaign.campaigns,
    "load": diagnosis_load.loads,
    "factors": diagnosis_factors.factors,
    "mains": diagnosis_public.mains,
    "speed": diagnosis_speed.speed,
}


def main() -> None:
    for name in sys.argv[1:] or PARTS:
        if name not in PARTS:
            sys.exit(f"There is no part {name!r}. The parts are {', '.join(PARTS)}.")
        if name in ("public", "baselines", "mains") and not PUBLIC_DATA.is_dir():
            print(f"\nSkipping {name}: the public recordings are not in {PUBLIC_DATA}.")
            continue
        print_table((name.capitalize(), "Measured", "Target", ""), PARTS[name]())


if __name__ == "__main__":
    main()
