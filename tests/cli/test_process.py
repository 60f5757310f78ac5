"""The command as a process: signals, pipes and full disks."""

import logging
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from oddleaf.cli.common import process

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs signals and /dev/full")

BOUNDS = [sys.executable, "-m", "oddleaf", "bounds", "0101"]
# A command that is halfway through a file, in a call that Python cannot interrupt.
STUCK = """
import hashlib
from oddleaf.cli import app, main
from oddleaf.formats.files.writing import writing

@app.command()
def stuck():
    with writing("out.txt") as stream:
        stream.write(b"half")
        print("writing", flush=True)
        hashlib.pbkdf2_hmac("sha256", b"", b"", 2**31 - 1)

main()
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_long_call_and_leaves_the_old_file(number, tmp_path):
    (tmp_path / "out.txt").write_text("old")
    with subprocess.Popen(
        [sys.executable, "-c", STUCK, "stuck"],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as command:
        try:
            assert command.stdout.readline() == b"writing\n"
            assert len(list(tmp_path.iterdir())) == 2
            command.send_signal(number)
            assert (command.wait(60), command.stderr.read()) == (128 + number, b"")
        finally:
            command.kill()
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out.txt": "old"}


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_closed_pipe_ends_the_command_quietly(unbuffered):
    reading, writing = os.pipe()
    os.close(reading)
    env = os.environ | {"PYTHONUNBUFFERED": unbuffered}
    done = subprocess.run(BOUNDS, stdout=writing, stderr=subprocess.PIPE, env=env)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_a_full_disk_behind_standard_output_gets_one_message():
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(BOUNDS, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2
    assert done.stderr == "error: standard output: no space left on device\n"


@pytest.mark.parametrize("output", ["--answers 5000 -o out.csv", "-o out.nwk"])
def test_a_disk_that_fills_up_leaves_no_partial_file(output, run, tmp_path):
    import resource

    assert run(f"simulate --items 2000 {output}").status == 0
    before = {path: path.read_bytes() for path in tmp_path.glob("*.*")}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))
    try:
        done = run(f"simulate --items 2000 --seed 1 {output}")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (done.status, "cannot write it: file too large" in done.err) == (2, True)
    assert {path: path.read_bytes() for path in tmp_path.glob("*.*")} == before


def test_compiling_is_mentioned_once_and_only_if_it_takes_a_while(capsys):
    logger, notice = logging.Logger("apart"), process._CompilingNotice()
    logger.addHandler(notice)
    logger.info("compiling")
    logger.info("compiling more")
    assert capsys.readouterr().err == ""
    notice.timer.join()
    assert capsys.readouterr().err == "note: compiling\n"
