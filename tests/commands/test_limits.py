"""Limits on memory, threads and parameter files hold, and what can fail does so at the start."""

import gzip
import os
import re
import resource
from pathlib import Path

import numpy as np
import pytest
from helpers import Tsv, centred, genopred, random_dosages, refusal, summary, write_plink, write_tsv

from genopred.core import machine
from genopred.files.runs.parameters import parse_parameters
from genopred.inference.solvers.budget import Budget

FOLDS = "cluster --method random --k 2 --ids herd.tsv"
FIT = "--phenotypes records.tsv --trait y --var-genetic 1 --var-residual 2"


@pytest.fixture(autouse=True)
def herd(workdir):
    write_tsv(workdir / "herd.tsv", id=list("abcdef"))


def capped(kilobytes, kind=resource.RLIMIT_AS, seconds=10):
    """Keywords that run a command as after `ulimit -v KILOBYTES -t SECONDS`."""

    def set_limits():
        resource.setrlimit(kind, (1024 * kilobytes, 1024 * kilobytes))
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))

    return {"preexec_fn": set_limits}


def write_herd(rng, n_animals, n_snps):
    dosages, ids = random_dosages(rng, n_animals, n_snps), [f"a{i}" for i in range(n_animals)]
    write_plink("herd", dosages, ids)
    y = dosages @ rng.normal(0, 0.1, n_snps) + rng.normal(0, 1, n_animals)
    write_tsv("records.tsv", id=ids, y=y)
    return dosages, y


@pytest.mark.parametrize("kind", [resource.RLIMIT_AS, resource.RLIMIT_DATA], ids=["-v", "-d"])
def test_gblup_under_ulimit_takes_the_route_that_fits(kind, rng):
    dosages, y = write_herd(rng, 9000, 100)
    cap = capped(1_228_800, kind, seconds=60)
    genopred(f"gblup --genotypes herd {FIT} --out run", **cap)
    assert summary("run")["fits"][0]["solver"] == "conjugate gradients"
    z, p = centred(dosages)
    ridge = 2 * (2 * p * (1 - p)).sum() * np.eye(len(p))
    ebv = z @ np.linalg.solve(z.T @ z + ridge, z.T @ y)
    assert Tsv("run.ebv.tsv").numbers("ebv") == pytest.approx(ebv, abs=1e-4)
    assert "(by ulimit -" in refusal(f"gblup --genotypes herd {FIT} --solver direct", **cap)


def test_a_cap_too_low_for_the_libraries_is_refused_before_they_load():
    assert "genopred itself needs" in refusal(FOLDS, **capped(200_000))


@pytest.mark.parametrize("large", ["pedigree", "records"])
def test_a_long_table_is_refused_before_its_animals_fill_the_memory(large):
    lengths = {"pedigree": 9, "records": 9, large: 600_000}
    Path("ped").write_text("".join(f"{i + 1} 0 0\n" for i in range(lengths["pedigree"])))
    rows = "".join(f"{i + 1} {i % 7}\n" for i in range(lengths["records"]))
    Path("records.tsv").write_text(f"id y\n{rows}")
    message = refusal(f"blup --pedigree ped {FIT}", **capped(540_000))
    assert "with 600,000" in message and "(by ulimit -v" in message


def test_threads_give_way_to_a_cap_on_mapped_memory():
    messages = genopred(f"{FOLDS} --threads 64", **capped(1_000_000)).stderr
    assert "threads: 1\n" in messages and "not 64 threads" in messages


def test_a_fit_stays_within_the_memory_that_it_announces(rng):
    write_herd(rng, 3000, 100)
    genopred(f"gblup --genotypes herd {FIT} --g-weight 0.9,1 --threads 1 --out run")
    announced = re.findall(r"CPU time and (\d+) MB", Path("run.log").read_text())
    peak = summary("run")["peak_memory_mb"] * 2**20 / 1e6
    assert peak < max(map(int, announced)) < 2 * peak


def test_matrix_commands_refuse_a_job_with_less_memory_than_their_peak(rng):
    write_herd(rng, 3000, 300)
    for command in (
        "makeG --genotypes herd --g-weight 0.9 --blend-with identity --inverse --out G",
        "cluster --g-matrix G --starts 1 --out folds",
        "cluster --g-matrix G --method pcg-cov --out folds",
    ):
        genopred(f"{command} --threads 1")
        peak = summary(command.split()[-1])["peak_memory_mb"]
        job = {"SLURM_MEM_PER_NODE": str(int(peak) - 1)}
        assert "needs about" in refusal(f"{command}2 --threads 1", env=job)


def test_publishing_is_refused_in_a_job_with_less_memory_than_its_peak(rng):
    ids = [f"a{i}" for i in range(20_000)]
    write_tsv("records.tsv", id=ids, y=rng.normal(size=len(ids)))
    write_tsv("ped.tsv", id=ids, sire=["s"] * len(ids), dam=["0"] * len(ids))
    genopred(f"blup --pedigree ped.tsv {FIT} --threads 1 --out fit")
    genopred("publish --runs fit --threads 1 --out page")
    job = {"SLURM_MEM_PER_NODE": str(summary("page")["peak_memory_mb"] - 1)}
    assert "needs about" in refusal("publish --runs fit --threads 1 --out again", env=job)


def test_fits_run_side_by_side_only_as_far_as_memory_goes(monkeypatch):
    monkeypatch.setenv("PBS_RESC_MEM", str(10**9))
    budget = Budget()
    budget.note(in_all=500e6, held=300e6)
    assert [budget.fits_at_once(threads) for threads in (1, 2, 64)] == [1, 2, 3]


@pytest.mark.parametrize("variable", machine.CPU_VARIABLES)
def test_a_schedulers_variable_sets_the_cpus(variable, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(machine, "_cgroup_limits", lambda *_: [])
    for name in machine.CPU_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    for value, cpus in {"3": 3, "4,2": 4, "500": 64, "0": 64, "": 64, "²": 64, "many": 64}.items():
        monkeypatch.setenv(variable, value)
        assert machine.available_cpus() == cpus


def test_the_option_outranks_the_variable():
    one = {"OMP_NUM_THREADS": "1"}
    assert "threads: 1\n" in genopred(FOLDS, env=one).stderr
    assert "threads: 2\n" in genopred(f"{FOLDS} --threads 2", env=one).stderr


@pytest.mark.parametrize(
    "variables",
    [
        {"SLURM_MEM_PER_NODE": "512"},
        {"SLURM_MEM_PER_CPU": "128", "SLURM_CPUS_ON_NODE": "4"},
        {"SGE_HGR_m_mem_free": "0.500G"},
        {"PBS_RESC_MEM": "536870912"},
        {"PBS_VMEM": "512mb"},
        {"LSB_CG_MEMLIMIT": "0x20000000"},
    ],
)
def test_a_schedulers_variable_sets_the_memory(variables, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert machine.memory_limit() == (2**29, next(iter(variables)))


def nested_aliases(first, repeat):
    """Twelve keys, each of which holds the one before nine times."""
    lines = [f"k0: &k0 {first}"]
    lines += [f"k{i + 1}: &k{i + 1} {repeat.format(', '.join([f'*k{i}'] * 9))}" for i in range(12)]
    return "\n".join(lines).encode()


ENDLESS = {
    "lists": (nested_aliases("[x, x]", "[{}]"), "aliases"),
    "merges": (nested_aliases("{a: b}", "{{<<: [{}]}}"), "aliases"),
    "itself": (b"fixed: &all [*all]", "aliases"),
    "deep": (b"fixed: " + b"[" + (b"[" * 200 + b"]" * 200 + b",") * 2000 + b"]", "nested"),
    "zipped": (gzip.compress(b"#" * 10**6) * 2000, "limit"),
}


@pytest.mark.parametrize("kind", ENDLESS)
def test_an_endless_parameter_file_is_refused_at_once(kind):
    text, cause = ENDLESS[kind]
    Path("p.yaml").write_bytes(text)
    assert cause in refusal("cluster p.yaml", **capped(800_000, seconds=5))


def test_ordinary_aliases_are_read():
    values = parse_parameters("a: &short {pi: 0}\nb: {<<: *short, chains: 2}", Path("p"))
    assert values["b"] == {"pi": "0", "chains": "2"}


@pytest.mark.parametrize(
    "text",
    [
        nested_aliases("[x]", "[{}]") + b"\noutputs: {folds.tsv: *k12}",
        b"outputs: {folds.tsv: [cluster], 7: cluster, " + b"x" * 300 + b": cluster}",
        b"date: 2020-13-45",
    ],
    ids=["endless", "misshapen", "impossible"],
)
def test_a_damaged_earlier_summary_costs_no_results(text):
    Path("run.summary.yaml").write_bytes(text)
    Path("run.folds.tsv").write_text("old")
    genopred(f"{FOLDS} --out run", **capped(800_000, seconds=5))
    assert len(Tsv("run.folds.tsv")) == 6


def test_a_folder_named_in_latin_1_serves_for_inputs_and_outputs():
    folder = Path(os.fsdecode(b"donn\xe9es"))
    try:
        folder.mkdir()
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    (folder / "ped.csv").write_text("id,sire,dam\na,0,0\nb,a,0\nc,a,b\n")
    genopred(f"makeA --pedigree {folder}/ped.csv --dense --out {folder}/A")
    assert Tsv(folder / "A.pedigree.tsv").value("inbreeding", id="c") == 0.25
    genopred(f"{FOLDS} --a-matrix {folder}/A --out run")
    assert Tsv("run.dropped.tsv")["id"] == list("def")
    assert "no effect" not in genopred("cluster run.params.yaml").stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (f"--out {'x' * 240}", "too long"),
        ("--out herd.tsv/run", "cannot write"),
        ("--out log", "log.log is a folder"),
        ("--out trace", "trace.trace.tsv is a folder"),
        ("--out saved", "saved.checkpoint is no folder"),
        ("--out input", "would replace an input"),
    ],
    ids=["long", "no folder", "record", "result", "checkpoints", "input"],
)
def test_an_output_that_has_no_place_stops_the_run_at_its_start(arguments, cause):
    Path("log.log").mkdir()
    Path("trace.trace.tsv").mkdir()
    Path("saved.checkpoint").touch()
    write_tsv("input.dropped.tsv", id=["a", "b"], y=[1, 2])
    # The genotypes are absent, so any later check would never be reached.
    fit = "bayesc --genotypes absent --phenotypes input.dropped.tsv --trait y"
    assert cause in refusal(f"{fit} {arguments}")
