"""Starts commands as forks of a process that has imported them, which is most of a small run.

Run as a script, this is that process. It serves until its standard input closes.
"""

import gc
import io
import marshal
import os
import select
import shlex
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import redirect_stdout, suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages

import fork_client

from genopred.cli.main import main


class _Server:
    """The process, with a folder that holds its socket and a `genopred` that calls it."""

    def __init__(self):
        self.folder = tempfile.TemporaryDirectory(dir="/tmp")  # a socket's path must be short
        self.address = f"{self.folder.name}/socket"
        with socket.create_server(self.address, family=socket.AF_UNIX) as listener:
            words, inherited = [sys.executable, __file__, str(listener.fileno())], listener.fileno()
            self.process = subprocess.Popen(words, stdin=subprocess.PIPE, pass_fds=[inherited])
        client = shlex.join([sys.executable, "-IS", fork_client.__file__, self.address])
        script = Path(self.folder.name, "genopred")
        script.write_text(f'#!/bin/sh\nexec {client} genopred "$@"\n')
        script.chmod(0o700)


_server = cache(_Server)


def folder_of_forked_command():
    """For the PATH of shell scripts."""
    return _server().folder.name


def run_forked(words, cwd):
    """Like `subprocess.run`, with the output captured as text."""
    with (
        open(os.devnull) as nothing,
        tempfile.TemporaryFile("w+") as output,
        tempfile.TemporaryFile("w+") as errors,
    ):
        descriptors = [file.fileno() for file in (nothing, output, errors)]
        status = fork_client.request(_server().address, words, cwd, descriptors)
        output.seek(0)
        errors.seek(0)
        return subprocess.CompletedProcess(words, status, output.read(), errors.read())


def _become(words, cwd, environment, descriptors):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    for standard, descriptor in enumerate(descriptors):
        os.dup2(descriptor, standard)
        os.close(descriptor)
    # The server's own streams may have been files, where these are pipes, or the reverse.
    sys.stdin, sys.stdout = (open(n, mode, closefd=False) for n, mode in enumerate("rw"))  # noqa: SIM115
    sys.argv = words


def _import_everything():
    """After a first run, which sets the environment that the libraries read as they load."""
    sys.argv = ["genopred", "--version"]
    with redirect_stdout(io.StringIO()), suppress(SystemExit):
        main()
    for module in walk_packages(import_module("genopred").__path__, "genopred."):
        if not module.name.endswith("__main__"):
            import_module(module.name)
    gc.freeze()


def _answer(client, child):
    with client:
        client.sendall(b"%d" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


def _serve(listener):
    _import_everything()
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        client, _ = listener.accept()
        _, descriptors, *_ = socket.recv_fds(client, 1, 3)
        with client.makefile("rb") as request:
            words, cwd, environment = marshal.loads(request.read())
        if not (child := os.fork()):
            _become(words, cwd, environment, descriptors)
            main()
            return
        for descriptor in descriptors:
            os.close(descriptor)
        # The commands of a pipe run side by side.
        threading.Thread(target=_answer, args=(client, child)).start()


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])))
