"""The kernels' cache, as seen by processes that run one after another on a copy of the package."""

import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import oddleaf
from oddleaf.kernels import jit, unionfind

SHARED = "from oddleaf.kernels.jit import kernel\n@kernel\ndef shared():\n    return {}\n"
OWN = """
from oddleaf.kernels.extra import shared
from oddleaf.kernels.jit import kernel

@kernel
def total(values, index):
    return shared() + values[index] + {}
"""
MAIN = """
import logging, numpy
logging.basicConfig(format="%(message)s")
logging.getLogger("oddleaf.kernels").setLevel("INFO")
from own import total
zeros = numpy.zeros(9, int)
"""
CALL = "print(total(zeros, 0))\n"
# This leaves room for the small index that Numba writes first, but not for the machine code.
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))\n"


class Project:
    """A kernel that adds a number of its own to one that it gets from a kernel in `kernels/`."""

    def __init__(self, folder):
        self.folder, self.cache = folder, folder / "cache"
        self.variables = {"PYTHONPATH": str(folder), "NUMBA_CACHE_DIR": str(self.cache)}
        self.variables |= {"PYTHONDONTWRITEBYTECODE": "1", "NUMBA_BOUNDSCHECK": "0"}
        skip = shutil.ignore_patterns("__pycache__")
        shutil.copytree(Path(oddleaf.__file__).parent, folder / "oddleaf", ignore=skip)
        self.write()

    def write(self, shared=1, own=10):
        for name, text in (
            ("oddleaf/kernels/extra.py", SHARED.format(shared)),
            ("own.py", OWN.format(own)),
        ):
            path = self.folder / name
            if not path.exists() or path.read_text() != text:
                path.write_text(text)

    def start(self, code=CALL, **variables):
        return subprocess.Popen(
            [sys.executable, "-c", MAIN + code],
            cwd=self.folder,
            env=os.environ | self.variables | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, code=CALL, **variables):
        """Return what the code printed, and whether it compiled or loaded the kernel."""
        process = self.start(code, **variables)
        printed, logged = process.communicate()
        assert process.returncode == 0, logged
        return printed.strip(), "compiled" if "compiling" in logged else "loaded"

    def files(self):
        return {path: path.read_bytes() for path in self.cache.rglob("*") if path.is_file()}


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def test_an_edit_renews_the_cache_and_leaves_no_old_files(project):
    assert project.run() == ("11", "compiled")
    first = project.files()
    assert project.run() == ("11", "loaded")
    assert project.files() == first
    project.write(shared=2)
    assert project.run() == ("12", "compiled")
    project.write(shared=2, own=20)
    assert project.run() == ("22", "compiled")
    assert len(project.files()) == len(first) > 0


def test_an_edit_outside_the_shared_kernels_renews_only_its_own_file(project):
    (project.folder / "other.py").write_text(OWN.format(100))
    both = CALL + "import other; print(other.total(zeros, 0))"
    assert project.run(both) == ("11\n101", "compiled")
    (project.folder / "other.py").write_text(OWN.format(200))
    assert project.run(both) == ("11\n201", "compiled")
    (project.folder / "other.py").write_text(OWN.format(300))
    assert project.run() == ("11", "loaded")


@pytest.mark.skipif(os.name != "posix", reason="a limit on file sizes stands for the full disk")
def test_an_edit_counts_even_if_the_disk_was_full_at_the_next_run(project):
    project.run()
    project.write(own=200)
    assert project.run(FULL_DISK + CALL + CALL) == ("201\n201", "compiled")
    assert project.run() == ("201", "compiled")
    assert project.run() == ("201", "loaded")


def cut(content):
    return content[: len(content) // 2]


def zeroed(content):
    """The machine code comes early in its file, which can still be unpickled without it."""
    return content[:300] + bytes(1000) + content[1300:]


@pytest.mark.parametrize(("suffix", "damage"), [(".nbi", cut), (".nbc", cut), (".nbc", zeroed)])
def test_a_damaged_cache_is_replaced(project, suffix, damage):
    project.run()
    [path] = project.cache.rglob(f"*{suffix}")
    path.write_bytes(damage(path.read_bytes()))
    assert [project.run(), project.run()] == [("11", "compiled"), ("11", "loaded")]


def test_compiling_is_logged_once_for_a_kernel(project):
    assert project.start().communicate()[1].count("compiling") == 1


def test_a_later_process_adds_other_types_to_the_cache(project):
    floats = "print(total(zeros + 0.5, 0))\n"
    project.run()
    assert project.run(floats) == ("11.5", "compiled")
    assert project.run(CALL + floats) == ("11\n11.5", "loaded")


def test_processes_may_start_at_once_on_an_empty_cache(project):
    processes = [project.start() for _ in range(3)]
    assert [process.communicate()[0] for process in processes] == ["11\n"] * 3
    assert project.run()[0] == "11"
    assert project.run() == ("11", "loaded")


def test_code_with_and_without_bounds_checks_is_kept_apart(project):
    past_the_end = "try: print(total(zeros[:2], 5))\nexcept IndexError: print('caught')\n"
    for how in ("compiled", "loaded"):
        assert project.run(CALL + past_the_end) == ("11\n11", how)
        assert project.run(CALL + past_the_end, NUMBA_BOUNDSCHECK="1") == ("11\ncaught", how)


def test_the_users_own_functions_are_cached_as_usual(project):
    code = "import numba\n@numba.njit(cache=True)\ndef one():\n    return 1\n"
    (project.folder / "mine.py").write_text(code)
    script = CALL + "from mine import one; one(); print(len(one.stats.cache_hits))"
    assert project.run(script, NUMBA_CACHE_DIR="") == ("11\n0", "compiled")
    project.write(own=20)
    assert project.run(script, NUMBA_CACHE_DIR="") == ("21\n1", "compiled")
    assert list(project.folder.glob("__pycache__/mine.one*"))


@pytest.mark.skipif(os.name != "posix", reason="the user's cache folder is moved by variables")
def test_a_kernel_runs_where_no_folder_can_be_written(project):
    blocked = project.folder / "__pycache__"
    blocked.touch()  # Not even root can make a folder where there is a file.
    places = dict.fromkeys(("NUMBA_CACHE_DIR", "HOME", "XDG_CACHE_HOME"), str(blocked))
    printed, logged = project.start(**places).communicate()
    assert printed == "11\n" and "set NUMBA_CACHE_DIR" in logged


def test_a_kernel_without_a_source_file_runs_uncached(caplog):
    caplog.set_level("INFO", "oddleaf.kernels")
    namespace = {}
    exec("def double(x):\n    return 2 * x", namespace)
    assert jit.kernel(namespace["double"])(4) == 8
    assert "set NUMBA_CACHE_DIR" in caplog.text


def test_a_kernel_pickles_by_name():
    assert pickle.loads(pickle.dumps(unionfind.find)) is unionfind.find
