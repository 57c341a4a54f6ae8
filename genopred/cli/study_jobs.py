"""Checks every job of a study with its own command's rules, before any of them runs."""

from dataclasses import dataclass, fields, replace
from importlib import import_module
from pathlib import Path
from typing import Any

from genopred.cli.command import resolve
from genopred.cli.options import Common
from genopred.cli.study_options import DesignOptions, StudyOptions
from genopred.errors import InputError, did_you_mean
from genopred.files.genotypes.formats import read_genotypes
from genopred.files.inputs import open_input
from genopred.study.jobs import Job, Options, Output
from genopred.study.needs import Needs, Sizes, estimate
from genopred.study.plan import MODEL_INPUTS, plan_jobs

_COMMANDS = ("simulate", "qc", "makeA", "makeG", "cluster", "adjust", "deregress", "validate")


@dataclass(frozen=True)
class Planned:
    jobs: list[Job]
    needs: dict[str, Needs]


def _model(command: str) -> type[Common]:
    return import_module(f"genopred.cli.{command.lower()}").Parameters


def _merged(base: Options, changes: Options) -> Options:
    """Mappings merge key by key; anything else is replaced."""
    return base | {
        key: _merged(base[key], new)
        if isinstance(new, dict) and isinstance(base.get(key), dict)
        else new
        for key, new in changes.items()
    }


def _scenarios(study: StudyOptions) -> dict[str, DesignOptions]:
    base = study.model_dump(include=set(DesignOptions.model_fields))
    return {
        name: resolve(DesignOptions, _merged(base, changes), {}, Path(f"scenario {name}"))
        for name, changes in study.scenarios.items()
    } or {"": study}


def _resolve(command: str, options: Options, section: str) -> Any:
    def text(value: Any) -> Any:
        if isinstance(value, list):
            return [text(item) for item in value]
        return str(value) if isinstance(value, Output) else value

    given = {name: text(value) for name, value in options.items()}
    try:
        return resolve(_model(command), given, {}, Path(section))
    except InputError as error:
        named = str(error).startswith(section)
        raise InputError(str(error) if named else f"{section}: {error}") from error


def _checked(job: Job, common: Options) -> tuple[Job, Options]:
    """The job with the common options and absolute paths, and all its resolved options."""
    known = _model(job.command).model_fields
    options = {name: value for name, value in common.items() if name in known} | job.options
    if job.command == "simulate":  # a new herd has no files to read or to filter
        options = job.options
    if "pedigree" not in options:
        reading = import_module("genopred.cli.pedigree_input").PedigreeOptions.__annotations__
        options = {k: v for k, v in options.items() if k in job.options or k not in reading}
    resolved = _resolve(job.command, options, job.section).model_dump()
    for name, value in options.items():
        made = isinstance(value[0] if isinstance(value, list) and value else value, Output)
        found = resolved[name]
        if not made and isinstance(found, Path):
            options[name] = found.absolute()
        elif not made and isinstance(found, list) and found and isinstance(found[0], Path):
            options[name] = [path.absolute() for path in found]
    return replace(job, options=options), resolved


def _lines(path: Path | None) -> int:
    if path is None or not path.is_file():
        return 0
    with open_input(path) as file:
        return sum(chunk.count(b"\n") for chunk in iter(lambda: file.read(1 << 22), b""))


def _sizes(design: Any) -> Sizes:
    """Of the files that a study or a simulation names, or else of the herd to be simulated."""
    if design.genotypes is None and hasattr(design, "breeding_design"):
        born = design.breeding_design().sizes
        genotyped = sum(born) if design.genotyped is None else design.genotyped
        genotyped += born[-1] * (design.truncate_at is not None)
        return Sizes(sum(born), genotyped if design.snps else 0, design.snps)
    genotyped = snps = 0
    if design.genotypes:
        prefix = str(design.genotypes).removesuffix(".bed")
        genotyped, snps = (_lines(Path(f"{prefix}.{suffix}")) for suffix in ("fam", "bim"))
        if not snps:
            genotypes = read_genotypes(design.genotypes)
            genotyped, snps = genotypes.n_animals, genotypes.n_snps
    tables = [design.pedigree, getattr(design, "phenotypes", None)]
    return Sizes(max(genotyped, *map(_lines, tables)), genotyped, snps)


def _asked(resources: dict[str, Options]) -> dict[str, dict[str, int]]:
    commands, names = [*_COMMANDS, *MODEL_INPUTS], [field.name for field in fields(Needs)]
    for command, amounts in resources.items():
        if command not in commands:
            raise InputError(f"resources: no step '{command}'; {did_you_mean(command, commands)}")
        for name, amount in amounts.items():
            if name not in names or not str(amount).isdecimal() or not int(amount):
                raise InputError(
                    f"resources: {command}: '{name}: {amount}' is not valid; "
                    f"give {', '.join(names)} as whole numbers"
                )
    return {command: {k: int(v) for k, v in each.items()} for command, each in resources.items()}


def plan_study(study: StudyOptions) -> Planned:
    planned, asked = Planned([], {}), _asked(study.resources)
    for name, options in _scenarios(study).items():
        source, traits = options, options.trait
        if options.simulate is not None:
            source = _resolve("simulate", options.simulate, "simulate")
            traits = traits or source.trait_names
        if not traits or not (options.simulate is not None or options.phenotypes or options.ebv):
            raise InputError("a study needs --simulate, or --phenotypes (or --ebv) and --trait")
        sizes, jobs = _sizes(source), plan_jobs(options.design(traits), name)
        usable = {key for job in jobs for key in _model(job.command).model_fields}
        for key in set(options.common) - usable:
            raise InputError(f"common: no step has the option '{key}'; {did_you_mean(key, usable)}")
        common = options.common | ({"missing": options.missing} if options.missing else {})
        for job, resolved in (_checked(job, common) for job in jobs):
            needs = estimate(job.command, resolved, sizes, job.folds)
            planned.jobs.append(job)
            planned.needs[job.name] = replace(needs, **asked.get(job.command, {}))
    return planned
