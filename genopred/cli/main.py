"""The `genopred` process: its environment, its start and its exit status."""

import atexit
import gc
import io
import os
import signal
import sys
from contextlib import suppress

from genopred.api.catalogue import COMMANDS
from genopred.cli.imports import import_sparingly
from genopred.cli.stored_help import stored_help
from genopred.core.errors import GenopredError
from genopred.core.machine import (
    PROGRAM_BYTES,
    describe_bytes,
    map_sparingly,
    memory_limit,
    require_memory,
)

# How Python, Arrow and the loader of libraries say that a cap on the process has been reached.
_NO_ROOM = ("can't start new thread", "Failed to launch worker thread", "failed to map segment")


def _leave_at_once() -> None:
    """A finished run has closed its files. To unload the libraries would only slow a small job."""
    if sys.stdout:
        sys.stdout.flush()
    os._exit(0)


def _run(words: list[str]) -> None:
    chosen = next((word for word in words if word in COMMANDS), None)
    if chosen and words in ([chosen, "--help"], [chosen, "-h"]):
        with suppress(BrokenPipeError):
            os.write(sys.stdout.fileno(), stored_help(chosen).encode())
        return
    if chosen:  # under too low a cap, the libraries would hang or crash as they load
        require_memory(PROGRAM_BYTES, "genopred itself", in_all=True)
    # Imports make no garbage, and searching them for it again and again slows a small job.
    gc.disable()
    from genopred.cli.application import application

    app = application(chosen)
    gc.freeze()
    gc.enable()
    try:
        app(prog_name="genopred")
    except SystemExit as ending:
        if chosen and not ending.code:
            atexit.register(_leave_at_once)
        raise


def _fail(message: object, status: int) -> None:
    print(f"genopred: error: {message}", file=sys.stderr)
    sys.exit(status)


def main() -> None:
    """Run the command that the process was started with, and exit with its status."""
    # Arrow's own allocator keeps freed memory, which counts against a batch job's limit.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Pydantic would search every installed package for plugins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    import_sparingly()
    map_sparingly()
    if isinstance(sys.stdout, io.TextIOWrapper):  # whatever the locale, as in every file
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        _run(sys.argv[1:])
    except GenopredError as error:
        _fail(error, error.exit_status)
    except KeyboardInterrupt:
        _fail("interrupted", 1)
    except MemoryError as error:
        available, source = memory_limit()
        limit = f"this job has {describe_bytes(available)} (by {source})"
        _fail(f"out of memory: {limit}; ask for more. {error}", 1)
    except OSError as error:
        _fail(f"{error.filename or 'writing the results'}: {error.strerror or error}", 1)
    except Exception as error:
        if not any(words in str(error) for words in _NO_ROOM):
            raise
        _fail(f"out of memory or of threads; see `ulimit -v` and `-u`. {error}", 1)
