"""Runners that are forked from a process which has already imported them.

Importing takes half a second, which is most of the time of most tests. The runner is still a process of its own, with
the same code, pipes and environment. Servers that are themselves processes, and Windows, start it as a user's would.
"""

import multiprocessing
import os
import sys
import tempfile
import time

_PRELOADED = [__name__, "agnes_mcp.runner.__main__", "agnes_mcp.imaging.stitching", "httpcore"]


def prepare():
    """Whether forking can be used. To be called before any test has changed the environment."""
    if sys.platform != "linux":
        return False
    from multiprocessing import forkserver

    forkserver.set_forkserver_preload(_PRELOADED)
    forkserver.ensure_running()
    return True


def _run(orders, words, log, arguments, cwd, env):
    from agnes_mcp.runner.__main__ import main

    os.setsid()
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    tempfile.tempdir, sys.argv = None, arguments
    for number, descriptor in enumerate((orders.fileno(), words.fileno(), os.open(log, os.O_WRONLY | os.O_APPEND))):
        os.dup2(descriptor, number)
    sys.stdin = os.fdopen(0)
    main()


class Forked:
    """As much of `subprocess.Popen` as the server uses."""

    def __init__(self, command, log, *, cwd, env):
        context = multiprocessing.get_context("forkserver")
        (orders, ordering), (hearing, words) = context.Pipe(duplex=False), context.Pipe(duplex=False)
        arguments = command[command.index("-m") + 1 :]
        self._process = context.Process(target=_run, args=(orders, words, log.name, arguments, cwd, env))
        with orders, ordering, hearing, words:
            self._process.start()
            self.stdin = os.fdopen(os.dup(ordering.fileno()), "wb")
            self.stdout = os.fdopen(os.dup(hearing.fileno()), "rb")

    def poll(self):
        return self._process.exitcode

    def wait(self):
        self._process.join()

    communicate = wait
