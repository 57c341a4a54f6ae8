"""The processors and memory that this job was given."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

from genopred.errors import InputError

_CGROUPS = Path("/sys/fs/cgroup")


def _read(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:
        return []


def _cgroup_limits(controller: str, *names: str) -> Iterator[list[int]]:
    """Each limit set in the files `names` of this process's cgroups or their parents."""
    for entry in _read(Path("/proc/self/cgroup")):
        _, controllers, path = entry.split(":", 2) if entry.count(":") > 1 else ("", "-", "")
        if controllers and controller not in controllers.split(","):
            continue
        group = Path(path.lstrip("/"))
        for folder in (group, *group.parents):
            words = [w for name in names for w in _read(_CGROUPS / controllers / folder / name)]
            if words and all(word.isdigit() for word in words):
                yield [int(word) for word in words]


def _slurm(name: str) -> list[int]:
    value = os.environ.get(name, "")
    return [int(value)] if value.isdigit() and int(value) else []


def available_cpus() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    counts = [len(affinity(0)) if affinity else os.cpu_count() or 1]
    quotas = _cgroup_limits("cpu", "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
    counts += [math.ceil(quota[0] / quota[1]) for quota in quotas if len(quota) == 2]
    return max(1, min(counts + _slurm("SLURM_CPUS_PER_TASK")))


def available_memory() -> int:
    """Bytes: the least of the machine's memory, the cgroup's limit and Slurm's grant."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    limits += [
        limit[0] for limit in _cgroup_limits("memory", "memory.max", "memory.limit_in_bytes")
    ]
    limits += [megabytes << 20 for megabytes in _slurm("SLURM_MEM_PER_NODE")]
    for cpus in _slurm("SLURM_CPUS_ON_NODE"):
        limits += [cpus * megabytes << 20 for megabytes in _slurm("SLURM_MEM_PER_CPU")]
    return min(limits)


def describe_bytes(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{math.ceil(count / 1e6):,} MB"


def require_memory(needed: float, purpose: str, remedy: str = "ask for more memory") -> None:
    """Refuse a job that cannot fit, before any work is spent on it."""
    if needed > (available := available_memory()):
        raise InputError(
            f"{purpose} needs about {describe_bytes(needed)} of memory and this job has "
            f"{describe_bytes(available)}: {remedy}"
        )
