"""The processors and memory that this job was given."""

import ctypes
import logging
import math
import os
import re
import resource
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from genopred.core.errors import InputError

log = logging.getLogger(__name__)

_CGROUPS = Path("/sys/fs/cgroup")

# Of OpenMP, Slurm, Grid Engine, PBS Pro, Torque and LSF.
CPU_VARIABLES = (
    "OMP_NUM_THREADS",
    "SLURM_CPUS_PER_TASK",
    "NSLOTS",
    "NCPUS",
    "PBS_NUM_PPN",
    "LSB_DJOB_NUMPROC",
)
# Each with the bytes that its plain number counts.
MEMORY_VARIABLES = {
    "SLURM_MEM_PER_NODE": 1 << 20,
    "SGE_HGR_m_mem_free": 1,
    "PBS_RESC_MEM": 1,
    "PBS_VMEM": 1,
    "LSB_CG_MEMLIMIT": 1,
}
_AMOUNT = re.compile(r"(\d{1,20}(?:\.\d*)?)(?:([kmgt])i?)?b?|0x([0-9a-f]{1,16})", re.ASCII)

# These caps count what is mapped, used or not: with each, what the libraries map in vain.
_MAPPING_CAPS = {
    "ulimit -v": (resource.RLIMIT_AS, 330_000_000),
    "ulimit -d": (resource.RLIMIT_DATA, 130_000_000),
}
_BLAS_BUFFERS = 4 * (32 << 20)  # a thread's, in numpy's BLAS and scipy's, as worker and as caller
_USUAL_STACK = 8 << 20
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -3, -4, -8  # glibc's mallopt
# Where glibc's own settings end up once a program has freed large arrays.
_USUAL_ALLOCATION = {_M_TRIM_THRESHOLD: 64 << 20, _M_MMAP_THRESHOLD: 32 << 20, _M_MMAP_MAX: 65536}

PROGRAM_BYTES = 130_000_000  # Python and the libraries, before any data
BLAS_BYTES = 32 << 20  # its buffer

_threads = 1


def _read(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:
        return []


def _cgroup_limits(controller: str, *names: str) -> Iterator[list[int]]:
    """Each limit set in the files `names` of this process's cgroups or their parents."""
    for entry in _read(Path("/proc/self/cgroup")):
        if entry.count(":") < 2:
            continue
        _, controllers, path = entry.split(":", 2)
        if controllers and controller not in controllers.split(","):
            continue
        group = Path(path.lstrip("/"))
        for folder in (group, *group.parents):
            words = [w for name in names for w in _read(_CGROUPS / controllers / folder / name)]
            if words and all(word.isdigit() for word in words):
                yield [int(word) for word in words]


def _amount(variable: str, unit: int = 1) -> int:
    """A variable's value, such as 8, 0x1f400000, 9.2G or 16gb; 0 if it holds none."""
    first = os.environ.get(variable, "").split(",")[0]  # OpenMP lists a count for each level
    if not (found := _AMOUNT.fullmatch(first.strip().lower())):
        return 0
    number, prefix, hexadecimal = found.groups()
    if hexadecimal:
        return int(hexadecimal, 16) * unit
    if prefix:
        unit = 1024 ** (1 + "kmgt".index(prefix))
    return int(float(number) * unit)


def _ulimit(kind: int) -> int:
    """The soft limit; 0 if there is none."""
    soft, _ = resource.getrlimit(kind)
    return 0 if soft == resource.RLIM_INFINITY else soft


def _mapped_for_a_thread() -> int:
    return _BLAS_BUFFERS + 3 * (_ulimit(resource.RLIMIT_STACK) or _USUAL_STACK)


def _mapped_in_vain(cap: str) -> int:
    _, libraries = _MAPPING_CAPS[cap]
    return libraries + (_threads - 1) * _mapped_for_a_thread()


def most_threads() -> int | None:
    """The most threads that `ulimit -v` or `-d` leaves room for; None without such a cap.

    Their buffers and stacks may take a tenth of the cap.
    """
    caps = [cap for kind, _ in _MAPPING_CAPS.values() if (cap := _ulimit(kind))]
    return 1 + min(caps) // 10 // _mapped_for_a_thread() if caps else None


def _set_allocation(settings: dict[int, int]) -> None:
    """Only glibc has these settings."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        for name, value in settings.items():
            mallopt(name, value)


def map_sparingly() -> None:
    """Under `ulimit -v` or `-d`, keep libraries from mapping memory for every core. Call first."""
    if most_threads() is not None:
        os.environ["OPENBLAS_NUM_THREADS"] = "1"  # a run adds the threads that it uses
        _set_allocation({_M_ARENA_MAX: 1})


@contextmanager
def reusing_memory(*, if_so: bool) -> Iterator[None]:
    """Keep freed memory for the next arrays, in work that makes large ones again and again.

    Otherwise each is mapped afresh, and to clear its pages takes longer than to fill them.
    """
    if not if_so:
        yield
        return
    _set_allocation({_M_TRIM_THRESHOLD: -1, _M_MMAP_MAX: 0})
    try:
        yield
    finally:
        _set_allocation(_USUAL_ALLOCATION)
        if malloc_trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
            malloc_trim(0)


def allow_for_threads(count: int) -> None:
    """Set aside what this many threads will map, from the memory under `ulimit -v` or `-d`."""
    global _threads
    _threads = count


def cpu_limit() -> tuple[int, str]:
    """The CPUs of this job, and the variable that says so, if it is one."""
    affinity = getattr(os, "sched_getaffinity", None)
    counts = [len(affinity(0)) if affinity else os.cpu_count() or 1]
    quotas = _cgroup_limits("cpu", "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
    counts += [math.ceil(quota[0] / quota[1]) for quota in quotas if len(quota) == 2]
    limits = [(max(1, min(counts)), "")]
    limits += [(count, name) for name in CPU_VARIABLES if (count := _amount(name))]
    return min(limits)


def available_cpus() -> int:
    """The number of CPUs: the least that affinity, the cgroup and the schedulers allow."""
    return cpu_limit()[0]


def memory_limit() -> tuple[int, str]:
    """The bytes that this job may fill, and what sets that limit."""
    stated = {name: _amount(name, unit) for name, unit in MEMORY_VARIABLES.items()}
    per_cpu = _amount("SLURM_MEM_PER_CPU", 1 << 20)
    stated["SLURM_MEM_PER_CPU"] = per_cpu * _amount("SLURM_CPUS_ON_NODE")
    stated["ulimit -m"] = _ulimit(resource.RLIMIT_RSS)  # how Torque and LSF pass on a grant
    limits = [(amount, source) for source, amount in stated.items() if amount]
    limits.append((os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), "the machine"))
    for limit in _cgroup_limits("memory", "memory.max", "memory.limit_in_bytes"):
        limits.append((limit[0], "its cgroup"))
    for source, (kind, _) in _MAPPING_CAPS.items():
        if cap := _ulimit(kind):
            left = cap - _mapped_in_vain(source)
            limits.append((max(0, left), f"{source}, less what libraries and threads map"))
    return min(limits)


def available_memory() -> int:
    """Bytes: the least of the machine's memory and of every limit on this job."""
    return memory_limit()[0]


def memory_in_use() -> int:
    """Bytes that this process holds now. Files that it has mapped count only under `ulimit -v`."""
    pages = _read(Path("/proc/self/statm"))[:3] or ["0"] * 3
    mapped, resident, of_files = (int(count) * os.sysconf("SC_PAGE_SIZE") for count in pages)
    in_use = resident - of_files + PROGRAM_BYTES // 2  # half of the program is mapped code
    if _ulimit(resource.RLIMIT_AS):
        in_use = max(in_use, mapped - _mapped_in_vain("ulimit -v"))
    return max(PROGRAM_BYTES, in_use)


def describe_bytes(count: float) -> str:
    """An amount of memory for a message, as in "1.2 GB" and "300 MB"."""
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{math.ceil(count / 1e6):,} MB"


def require_memory(
    needed: float, purpose: str, remedy: str = "ask for more memory", *, in_all: bool = False
) -> None:
    """Refuse a step that cannot fit, before any work is spent on it.

    `needed` comes on top of the memory in use, unless it is the whole run's need, `in_all`.
    """
    total = needed if in_all else needed + memory_in_use()
    available, source = memory_limit()
    if total > available:
        raise InputError(
            f"{purpose} needs about {describe_bytes(total)} of memory and this job has "
            f"{describe_bytes(available)} (by {source}): {remedy}"
        )


def announce_memory(needed: float, purpose: str) -> None:
    """Log the most that the run will hold, once a step takes `needed` on top of what is in use."""
    total = memory_in_use() + needed + PROGRAM_BYTES / 2  # the last for results and their writing
    level = logging.INFO if total >= 1e9 else logging.DEBUG
    log.log(level, f"{purpose} takes up to about {describe_bytes(total)} of memory")
