"""Count the cores that this process can keep busy."""

import math
import os
from contextlib import suppress
from pathlib import Path, PurePosixPath


def usable_cores(root: Path = Path("/")) -> int:
    """Return the number of cores that it may run on, or fewer if a container or service has a CPU quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([cores, *filter(None, map(_quota, _control_groups(root)))])


def _control_groups(root: Path) -> list[Path]:
    """Return the folders of the process's CPU control group and of those above it, whose quotas all hold.

    A container may see its own group at the top, so some of these need not exist.
    """
    folders = []
    with suppress(OSError, ValueError):  # Only Linux has them.
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):  # Version 2 names none.
                top, group = root / "sys/fs/cgroup" / ("cpu" if controllers else ""), PurePosixPath(path[1:])
                folders += [top / each for each in (group, *group.parents)]
    return folders


def _quota(folder: Path) -> int | None:
    """Return a control group's quota in cores, rounded up, or None if it has none."""
    for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):  # Version 2, and version 1.
        with suppress(OSError, ValueError):  # Without a quota, the first says "max" and the second -1.
            quota, period = (int(word) for file in files for word in (folder / file).read_text().split())
            return math.ceil(quota / period) if quota > 0 else None
    return None


CORES = usable_cores()
