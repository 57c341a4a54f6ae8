"""The `genopred` command. Only the chosen subcommand is imported, so the start is quick."""

import os
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

from genopred import __version__
from genopred.errors import GenopredError

# In workflow order. Each has a module of its name, in lower case, with `Parameters` and `execute`.
COMMANDS = {
    "convert": "Convert genotypes, matrices, or a RENUMF90 or GenSel parameter file.",
    "qc": "Filter and merge genotypes; find duplicate samples and wrong parents.",
    "simulate": "Simulate a herd: pedigree, genotypes, records and true breeding values.",
    "adjust": "Turn records into deviations from their contemporary groups.",
    "deregress": "Turn EBVs or EPDs into deregressed proofs with weights.",
    "makeA": "Check a pedigree; compute inbreeding, A and its sparse inverse.",
    "makeG": "Compute the genomic relationship matrix G, and compare it with the pedigree.",
    "cluster": "Assign animals to cross-validation folds.",
    "metafounders": "Group the founders into related metafounders, from the genotypes.",
    "bayesc": "Fit Bayes C, Bayes C-pi or SNP-BLUP by MCMC.",
    "blup": "Fit an animal model with the pedigree, by REML or with given variances.",
    "gblup": "Fit an animal model with genomic relationships.",
    "ssgblup": "Fit an animal model with the pedigree and genotypes in a single step.",
    "predict": "Score genotyped animals with the SNP effects of a fit.",
    "blend": "Combine genomic and pedigree evaluations in a selection index.",
    "validate": "Estimate the accuracy and bias of predictions.",
    "report": "Write one HTML page of figures and tables from any runs or a study.",
    "study": "Run a whole study from one file, on local cores or on Slurm.",
}


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"genopred {__version__}")
        raise typer.Exit


def _application(chosen: str | None) -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )

    @app.callback()
    def genopred(
        _version: Annotated[
            bool, typer.Option("--version", callback=_show_version, help="Show the version.")
        ] = False,
    ) -> None:
        """Genomic prediction for livestock. Run: genopred COMMAND [PARAMS.yaml] [--option value]"""

    for name, purpose in COMMANDS.items():
        if name == chosen:
            from genopred.cli.command import as_function

            module = import_module(f"genopred.cli.{name.lower()}")
            app.command(name, help=purpose)(as_function(name, module.Parameters, module.execute))
        else:
            app.command(name, help=purpose)(lambda: None)
    return app


def _fail(message: object, status: int) -> None:
    print(f"genopred: error: {message}", file=sys.stderr)
    sys.exit(status)


def main() -> None:
    # Idle BLAS threads would otherwise spin, and take the cores from the kernels.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    # Arrow's own allocator keeps freed memory, which counts against a batch job's limit.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        _application(next((word for word in sys.argv[1:] if word in COMMANDS), None))(
            prog_name="genopred"
        )
    except GenopredError as error:
        _fail(error, error.exit_status)
    except KeyboardInterrupt:
        _fail("interrupted", 1)
    except MemoryError as error:
        _fail(f"out of memory; ask for more. {error}", 1)
    except OSError as error:
        _fail(f"{error.filename or 'writing the results'}: {error.strerror or error}", 1)
