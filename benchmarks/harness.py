"""Times whole processes, and keeps the simulated herds that they run on."""

import os
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(os.environ.get("GENOPRED_BENCH", "bench")).resolve()
GENOPRED = str(Path(sys.executable).with_name("genopred"))

# Some machines pin OpenBLAS to an older processor. Peers are freed of that too.
_PINNED = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS")


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: str
    finished: bool  # false if it was stopped at its limit

    def __str__(self) -> str:
        return f"{'' if self.finished else 'over '}{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


def timed(
    command: str, threads: int = 2, limit: float | None = None, env: dict[str, str] | None = None
) -> Timing:
    """Run a command in the benchmark folder, on `threads` cores, for at most `limit` seconds."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    environment = {name: value for name, value in os.environ.items() if name not in _PINNED}
    environment |= dict.fromkeys(_THREAD_VARIABLES, str(threads)) | (env or {})
    if environment.get("GENOPRED_SIMD") == "avx2":  # as on a processor that has no more
        environment["OPENBLAS_CORETYPE"] = "Haswell"
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:threads]))
    words = [GENOPRED if word == "genopred" else word for word in shlex.split(command)]
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(
            ["taskset", "-c", cores, *words],
            cwd=FOLDER,
            env=environment,
            stdout=output,
            stderr=output,
        )
        timer = threading.Timer(limit or threading.TIMEOUT_MAX, process.kill)
        timer.daemon = True
        timer.start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        timer.cancel()
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        text = output.read()
    stopped = limit is not None and seconds >= limit and process.returncode == -signal.SIGKILL
    if process.returncode and not stopped:
        sys.exit(f"{command}\nended with status {process.returncode}:\n{text[-3000:]}")
    cpu_seconds = usage.ru_utime + usage.ru_stime
    return Timing(seconds, cpu_seconds, usage.ru_maxrss * 1024 / 1e6, text, not stopped)


def herd(name: str, options: str) -> str:
    """The prefix of a herd from `genopred simulate OPTIONS`, which is made only once."""
    if not (FOLDER / f"{name}.summary.yaml").exists():
        timed(f"genopred simulate {options} --out {name}")
    return name


def angus() -> str:
    """The size of the Red Angus study: 9,763 animals by 48,677 SNPs, in a pedigree of 45,738."""
    return herd(
        "angus",
        "--animals 45738 --sires 250 --generations 8 --genotyped 9763 --genotype-from 4 "
        "--snps 48677 --panel-maf 0.02 --qtl 1000 --group-size 50 --weight-range 0.5,2",
    )
