"""What every command promises, shown on the quickest of them."""

import os
import pty
import re
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from helpers import Tsv, genopred, refusal, summary, write_tsv

from genopred.api.catalogue import COMMANDS
from genopred.api.runs import progress
from genopred.core import machine, parallel
from genopred.core.errors import InputError
from genopred.files.runs.outputs import Outputs

FOLDS = "cluster --method random --ids herd.tsv"


@pytest.fixture(autouse=True)
def herd(workdir):
    write_tsv(workdir / "herd.tsv", id=[f"0{number}" for number in range(1, 31)])


def names():
    return sorted(path.name for path in Path().iterdir())


def test_a_run_leaves_its_record_and_can_be_repeated_from_it():
    done = genopred(f"{FOLDS} --k 3 --seed 8 --out deep/er/run")
    assert done.stdout == ""
    assert all(re.match(r"\d{4}-\d\d-\d\d \d\d:", line) for line in done.stderr.splitlines())
    assert "--seed 8" in Path("deep/er/run.log").read_text()
    assert summary("deep/er/run")["inputs"]["herd.tsv"].startswith("sha256:")
    first = Path("deep/er/run.folds.tsv").read_bytes()
    Path("deep/er/run.folds.tsv").unlink()
    genopred("cluster deep/er/run.params.yaml")
    assert Path("deep/er/run.folds.tsv").read_bytes() == first


def test_flags_override_the_file():
    Path("p.yaml").write_text("method: [random]\nids: herd.tsv\nk: 3\nout: no\n")
    genopred("cluster p.yaml --k 2")
    assert set(Tsv("no.folds.tsv")["random"]) == {"1", "2"}


def test_every_fault_in_the_options_is_named_at_once():
    Path("p.yaml").write_text("burnin: 500\npi: 2\n")
    message = refusal("bayesc p.yaml --chains many")
    for part in ("did you mean 'burn_in'", "p.yaml: pi", "--chains: 'many'", "--trait is required"):
        assert part in message
    Path("p.yaml").write_text("k: 2\nk: 3\n")
    assert "line 2: 'k' is given twice" in refusal("cluster p.yaml")


def test_a_key_of_another_command_is_not_taken_for_a_misspelling():
    Path("p.yaml").write_text("genotypes: herd.bed\ntau: 1\n")
    message = refusal("blup p.yaml")
    assert "'tau'; it is an option of ssgblup" in message
    assert "did you mean" not in message


@pytest.mark.parametrize("command", COMMANDS)
def test_printed_parameters_hold_every_option(command):
    keys = yaml.safe_load(genopred(f"{command} --print-params").stdout)
    flags = genopred(f"{command} --help").stdout
    assert {"out", "threads", "seed"} <= set(keys)
    assert all(f"--{key.replace('_', '-')}" in flags for key in keys)


def test_printed_parameters_run():
    Path("p.yaml").write_text(genopred(f"{FOLDS} --k 4 --print-params").stdout)
    genopred("cluster p.yaml")
    assert set(Tsv("cluster.folds.tsv")["random"]) == set("1234")


def test_standard_streams_and_no_files():
    done = genopred("cluster --method random --k 2 --ids - --out -", input="id\n007\n7\n")
    assert [line.split("\t")[0] for line in done.stdout.splitlines()] == ["id", "007", "7"]
    assert names() == ["herd.tsv"]


def test_a_failed_run_leaves_earlier_results_whole():
    genopred(f"{FOLDS} --out run")
    before = {name: Path(name).read_bytes() for name in names()}
    refusal(f"{FOLDS} --k 31 --out run")
    assert {name: Path(name).read_bytes() for name in names()} == before


def test_an_input_is_never_replaced():
    genopred(f"{FOLDS} --out run")
    assert "replace an input" in refusal("cluster --method random --ids run.folds.tsv --out ./run")


def test_stale_results_go_and_other_steps_stay():
    genopred("simulate --animals 200 --sires 5 --snps 300 --qtl 10 --out run")
    fit = "bayesc --genotypes run --phenotypes run.phenotypes.tsv --trait y --out run"
    fit += " --iterations 50 --burn-in 10"
    genopred(fit)
    genopred("cluster --method random --ids run.fam --out run")
    genopred(f"{fit} --folds run.folds.tsv")
    assert {"run.cv.tsv", "run.folds.tsv", "run.truth.tsv", "run.bed"} <= set(names())
    assert not {"run.ebv.tsv", "run.windows.tsv"} & set(names())


def test_the_users_own_parameter_file_is_not_replaced_by_the_record():
    Path("run.params.yaml").write_text(text := "ids: herd.tsv  # all\nmethod: random\n")
    genopred("cluster run.params.yaml --k 3 --out run")
    assert Path("run.params.yaml").read_text() == text
    assert yaml.safe_load(Path("run.resolved.params.yaml").read_text())["k"] == 3


def test_a_result_that_was_edited_since_is_not_removed_as_stale():
    Path("calls.snp").write_text("a 012\nb 210\n")
    genopred("convert --genotypes calls.snp --format table --out run")
    os.utime("run.map", (later := time.time() + 60, later))
    genopred("convert --genotypes calls.snp --format vcf --out run")
    assert Path("run.map").exists()
    assert not Path("run.genotypes.tsv").exists()


def test_jobs_in_turn_keep_their_order_and_run_only_a_little_ahead():
    taken = []
    with parallel.limit(3):
        results = parallel.map_ahead(str, (taken.append(i) or i for i in range(50)))
        assert (next(results), len(taken)) == ("0", 4)
        assert list(results) == [str(i) for i in range(1, 50)]


def test_two_runs_cannot_share_a_prefix():
    running = Outputs("run")
    assert "another run" in refusal(f"{FOLDS} --out run")
    running.close()


def test_a_terminal_gets_a_bar_with_the_time_remaining():
    script = "from genopred.api.runs.progress import progress\n"
    script += "from genopred.cli.terminal import on_terminal\n"
    script += "with on_terminal(), progress('sampling', 4) as advance: advance(4)"
    reader, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "TTY_COMPATIBLE": "1", "TTY_INTERACTIVE": "1"}
    subprocess.run([sys.executable, "-c", script], stderr=terminal, env=environment, check=True)
    assert re.search(r"(?s)sampling.*0:00:00", os.read(reader, 1 << 16).decode())


def test_steps_of_an_earlier_run_say_nothing_of_the_pace(monkeypatch, caplog):
    clock = iter([0, 0, 10])
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    with caplog.at_level("INFO"), progress.progress("sampling", 1000) as advance:
        advance(-800)
        advance(50)
    assert "85% done, 0:00:30 remaining" in caplog.text


def test_threads_follow_the_job():
    one_core = {"preexec_fn": lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])}
    assert "threads: 1\n" in genopred(FOLDS, **one_core).stderr
    assert "threads: 1\n" in genopred(FOLDS, env={"SLURM_CPUS_PER_TASK": "1"}).stderr


def test_cgroup_limits(workdir, monkeypatch):
    groups = Path("/proc/self/cgroup")
    read = machine._read
    monkeypatch.setattr(machine, "_read", lambda p: ["0::/job/step"] if p == groups else read(p))
    monkeypatch.setattr(machine, "_CGROUPS", workdir)
    Path("job/step").mkdir(parents=True)
    Path("job/step/cpu.max").write_text("max 100000")
    Path("job/cpu.max").write_text("50000 100000")
    Path("job/memory.max").write_text("300000000")
    assert machine.available_cpus() == 1
    with pytest.raises(InputError, match=r"2\.0 GB of memory .* 300 MB \(by its cgroup"):
        machine.require_memory(2e9, "this", in_all=True)


def test_a_failing_job_cancels_the_others():
    def job(fails):
        if fails:
            raise InputError("bad")
        while True:
            parallel.check_cancelled()

    with parallel.limit(2), pytest.raises(InputError, match="bad"):
        parallel.map_in_threads(job, [False, True, False])
