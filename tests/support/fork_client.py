"""Asks the process of `forks` to run a command: python fork_client.py ADDRESS WORD...

Shell scripts start this in place of `genopred`, so it imports next to nothing.
"""

import marshal
import os
import socket
import sys


def request(address, words, cwd, descriptors):
    """The status of a command that ran with these standard input, output and error."""
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(address)
        socket.send_fds(server, [b"."], descriptors)
        server.sendall(marshal.dumps((words, os.path.abspath(cwd), dict(os.environ))))
        server.shutdown(socket.SHUT_WR)
        return int(server.recv(16))


if __name__ == "__main__":
    sys.exit(request(sys.argv[1], sys.argv[2:], ".", [0, 1, 2]))
