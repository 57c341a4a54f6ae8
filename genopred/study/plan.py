"""From a study's design to its jobs, each listed after those that it needs."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from genopred.errors import InputError, some
from genopred.study.jobs import Job, Labels, Options, Output

SCHEMES = ("kmeans", "kmedoids", "pcn-data", "pcn-cov", "pcg-data", "pcg-cov", "random")
FORWARD = "forward"
MODEL_INPUTS = {
    "bayesc": ("genotypes",),
    "gblup": ("genotypes",),
    "blup": ("pedigree",),
    "ssgblup": ("pedigree", "genotypes"),
}

_FORWARD_OPTIONS = ("time_column", "test_from", "train_until")
_DEFAULT_FOLDS = 5

Source = Path | Output | None


@dataclass(frozen=True)
class Design:
    """One scenario. The dictionaries hold options of the commands that they are named after."""

    simulate: Options | None
    replicates: int
    genotypes: Path | None
    pedigree: Path | None
    phenotypes: Path | None
    truth: Path | None
    ebv: Path | None
    trait: list[str]
    records: Options  # how to read and model the phenotypes
    responses: list[str]
    models: dict[str, Options]
    whole: bool
    sections: dict[str, Options]
    seed: int


@dataclass(frozen=True)
class _Response:
    """What to train on, and what to validate against."""

    training: Source
    validation: Source
    columns: list[str]
    model: Options
    correction: Options


def as_list(value: Any) -> list[str]:
    items = value if isinstance(value, list) else str(value or "").split(",")
    return [str(item).strip() for item in items if str(item).strip()]


def _only(options: Options, *names: str) -> Options:
    return {name: options[name] for name in names if name in options}


class _Replicate:
    def __init__(self, design: Design, scenario: str, number: int) -> None:
        self.design, self.labels = design, Labels(scenario, number)
        parts = [scenario] * bool(scenario) + [f"rep{number}"] * (design.simulate is not None)
        self.folder = "".join(f"{part}/" for part in parts)
        self.jobs: dict[str, Job] = {}
        self.data: dict[str, Source] = {
            name: getattr(design, name)
            for name in ("genotypes", "pedigree", "phenotypes", "truth", "ebv")
        }

    def _add(
        self, name: str, command: str, section: str, options: Options, *results: str, **more: Any
    ) -> Job:
        options = {"seed": self.design.seed + self.labels.replicate - 1} | options
        more.setdefault("labels", self.labels)
        self.jobs[name] = Job(self.folder + name, command, section, options, results, **more)
        return self.jobs[name]

    def _step(self, name: str, command: str, inputs: Options, *results: str) -> Job:
        """A job with the options of the section that is named after its command."""
        section = command.replace("make", "make_").lower()
        return self._add(name, command, section, self._with(section, inputs), *results)

    def _with(self, section: str, options: Options) -> Options:
        return options | self.design.sections[section]

    def _need(self, name: str, purpose: str) -> Source:
        if self.data[name] is None:
            raise InputError(f"{purpose} needs --{name}")
        return self.data[name]

    def _prepare_data(self) -> None:
        if (options := self.design.simulate) is not None:
            written = ["phenotypes", "truth"]
            written += ["pedigree"] * ("pedigree" in options or "genotypes" not in options)
            files = {name: f"{name}.tsv" for name in written}
            if "0" not in (str(options.get("snps")), str(options.get("genotyped"))):
                files["genotypes"] = "bed"
            job = self._add("herd", "simulate", "simulate", options, *files.values())
            self.data |= {name: job[suffix] for name, suffix in files.items()}
        elif self.data["genotypes"]:
            job = self._step("qc", "qc", {"genotypes": [self.data["genotypes"]]}, "bed")
            self.data["genotypes"] = job["bed"]

    def _cross_validation(self, schemes: list[str], options: Options) -> Job:
        genotypes, pedigree = self.data["genotypes"], self.data["pedigree"]
        ids = replace(genotypes, suffix="fam") if isinstance(genotypes, Output) else None
        inputs: Options = {"method": schemes, "ids": ids or self.data["phenotypes"]}
        if on_a := [name for name in schemes if name.startswith("pcn")]:
            self._need("pedigree", f"the scheme {on_a[0]}")
        on_g = [name for name in schemes if name.startswith("pcg")]
        if schemes != ["random"] and pedigree:
            given = {"pedigree": pedigree, "ids": inputs["ids"]}
            inputs["a_matrix"] = self._step("A", "makeA", given, "npy", "ids")[""]
        if on_g or (schemes != ["random"] and not pedigree):
            given = {"genotypes": self._need("genotypes", f"the scheme {(on_g or schemes)[0]}")}
            given |= {"pedigree": pedigree} if pedigree else {}
            inputs["g_matrix"] = self._step("G", "makeG", given, "npy", "ids")[""]
        return self._add("folds", "cluster", "cluster", options | inputs, "folds.tsv")

    def _folds(self) -> dict[str, Job]:
        """The job that makes each scheme's folds."""
        options = self.design.sections["cluster"]
        asked = as_list(options.get("method", "random"))
        asked = list(dict.fromkeys(s for m in asked for s in (SCHEMES if m == "all" else [m])))
        if unknown := set(asked) - {*SCHEMES, FORWARD}:
            known = some([*SCHEMES, FORWARD, "all"], 9)
            raise InputError(f"cluster: no method {some(unknown)}; the methods are {known}")
        jobs = {}
        if schemes := [name for name in asked if name != FORWARD]:
            own = {k: v for k, v in options.items() if k not in _FORWARD_OPTIONS}
            jobs = dict.fromkeys(schemes, self._cross_validation(schemes, own))
        if FORWARD in asked:
            own = {"method": [FORWARD], "data": self.data["phenotypes"]}
            own |= _only(self.design.records, "id_column")
            own |= _only(options, *_FORWARD_OPTIONS, "data", "id_column")
            jobs[FORWARD] = self._add(
                FORWARD, "cluster", "cluster", own, "folds.tsv", "training.tsv"
            )
        return jobs

    def _proofs(self, name: str, known: Output | None) -> Output:
        """Deregressed proofs, from an evaluation of the `known` animals' records, or of all."""
        design = self.design
        given: Options = {"pedigree": self._need("pedigree", "the response debv")}
        if known and design.ebv:
            raise InputError(
                "forward validation needs proofs from before the test animals had records, and "
                "those of --ebv may hold them; leave out --ebv, and the study makes its own"
            )
        ebv: Source = design.ebv
        if not ebv:
            model = given | design.records | {"phenotypes": self.data["phenotypes"]}
            model |= {"trait": design.trait} | ({"ids": known} if known else {})
            ebv = self._step(f"evaluation{name}", "blup", model, "ebv.tsv")["ebv.tsv"]
        given |= {"ebv": ebv, "trait": design.trait}
        if self.data["phenotypes"] and _only(
            design.sections["validation"], "fixed", "covariates", "by"
        ):
            given["data"] = self.data["phenotypes"]
            given |= {f"data_{k}": v for k, v in _only(design.records, "id_column").items()}
        return self._step(f"proofs{name}", "deregress", given, "debv.tsv")["debv.tsv"]

    def _response(self, kind: str, forward: Job | None) -> _Response:
        traits, records = self.design.trait, self.design.records
        if kind == "phenotype":
            table = self._need("phenotypes", "the response phenotype")
            correction = _only(records, "id_column", "fixed", "covariates", "weight")
            return _Response(table, table, traits, records, correction)
        if kind == "adjusted":
            given = _only(records, "id_column", "fixed", "covariates", "weight", "missing_trait")
            given |= {"phenotypes": self._need("phenotypes", "adjusting"), "trait": traits}
            table = self._step("adjusted", "adjust", given, "adjusted.tsv")["adjusted.tsv"]
            training = table
            if forward:  # later records must not shape the corrections of the earlier ones
                given["ids"] = forward["training.tsv"]
                training = self._step("adjusted-truncated", "adjust", given, "adjusted.tsv")[
                    "adjusted.tsv"
                ]
            weight = _only(records, "weight")
            return _Response(training, table, traits, weight, weight)
        endings = [f"_{trait}" for trait in traits] if len(traits) > 1 else [""]
        table = self._proofs("", None)
        training = self._proofs("-truncated", forward["training.tsv"]) if forward else table
        weight = {"weight": [f"weight{ending}" for ending in endings]}
        return _Response(training, table, [kind + ending for ending in endings], weight, weight)

    def _fit(self, name: str, labels: Labels, response: _Response, folds: Options) -> Job:
        options = dict(self.design.models[labels.model])
        command = options.pop("command", labels.model)
        if command not in MODEL_INPUTS:
            raise InputError(
                f"models: {labels.model} needs 'command:' with one of {some(MODEL_INPUTS)}"
            )
        given = {key: self._need(key, f"the model {labels.model}") for key in MODEL_INPUTS[command]}
        inputs = {"phenotypes": response.training, "trait": response.columns, **given, **folds}
        if command == "bayesc":
            inputs["resume"] = True
        k = str(self.design.sections["cluster"].get("k", _DEFAULT_FOLDS))
        count = int(k) if folds and name != FORWARD and k.isdecimal() else 1
        return self._add(
            f"{labels.response}/{labels.model}/{name}",
            command,
            f"models: {labels.model}",
            response.model | options | inputs,
            "cv.tsv" if folds else "ebv.tsv",
            labels=labels,
            folds=count,
        )

    def _validate(self, fits: list[Job], response: _Response, labels: Labels) -> None:
        design, options = self.design, self.design.sections["validation"]
        default = ["correlation"] + ["truth"] * bool(self.data["truth"])
        methods = as_list(options.get("method", default))
        shared: Options = {"predictions": [fit["cv.tsv"] for fit in fits]}

        def add(name: str, own: Options) -> None:
            name = f"{labels.response}/{labels.model}/{name}"
            self._add(
                name, "validate", "validation", own, "validation.tsv", labels=labels, folds=count
            )

        count = sum(fit.folds for fit in fits)
        if estimated := [method for method in methods if method != "truth"]:
            own = shared | {"phenotypes": response.validation, "trait": response.columns}
            if "bivariate" in estimated:
                own["pedigree"] = self._need("pedigree", "the method bivariate")
            own = response.correction | options | own | {"method": estimated}
            for name in ("fixed", "covariates"):
                both = as_list(response.correction.get(name)) + as_list(options.get(name))
                own[name] = list(dict.fromkeys(both))
            add("estimated", own)
        if "truth" in methods:
            columns = [f"tbv_{trait}" for trait in design.trait]
            own = shared | {"phenotypes": self._need("truth", "the method truth")}
            own |= {"trait": columns if len(columns) > 1 else ["tbv"], "method": ["truth"]}
            own |= {"predicted_trait": response.columns}
            add("true", own | _only(options, "fixed", "covariates", "ids", "by"))

    def plan(self) -> list[Job]:
        self._prepare_data()
        schemes = self._folds()
        for kind in self.design.responses:
            response = self._response(kind, None)
            traits = dict(zip(response.columns, self.design.trait, strict=True))
            for model in self.design.models:
                labels = replace(self.labels, response=kind, model=model, traits=traits)
                fits = [
                    self._fit(
                        scheme,
                        labels,
                        self._response(kind, folds if scheme == FORWARD else None),
                        {"folds": folds["folds.tsv"], "scheme": [scheme]},
                    )
                    for scheme, folds in schemes.items()
                ]
                self._validate(fits, response, labels)
                if self.design.whole:
                    self._fit("whole", labels, response, {})
        return list(self.jobs.values())


def plan_jobs(design: Design, scenario: str = "") -> list[Job]:
    replicates = (_Replicate(design, scenario, n + 1) for n in range(design.replicates))
    return [job for replicate in replicates for job in replicate.plan()]
