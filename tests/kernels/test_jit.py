import os
import shutil
import subprocess
import sys
from pathlib import Path

import oddleaf
from oddleaf.kernels import jit

CALLER = """
import sys
from oddleaf.kernels.extra import value
from oddleaf.kernels.jit import kernel

@kernel
def caller():
    return value()

print(caller(), sum(caller.stats.cache_hits.values()), "numba.np.arraymath" in sys.modules)
"""
CALLEE = "from oddleaf.kernels.jit import kernel\n@kernel\ndef value():\n    return {}\n"


def test_the_cache_is_used_until_a_shared_kernel_changes(tmp_path):
    package = tmp_path / "oddleaf"
    skip = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(oddleaf.__file__).parent, package, ignore=skip)
    (tmp_path / "caller.py").write_text(CALLER)

    def run(value):
        (package / "kernels/extra.py").write_text(CALLEE.format(value))
        env = os.environ | {"PYTHONPATH": str(tmp_path)}
        return subprocess.check_output([sys.executable, tmp_path / "caller.py"], env=env).split()

    compiled, loaded = [b"0", b"True"], [b"1", b"False"]  # loading needs none of the compiler
    assert [run(1), run(1), run(22)] == [[b"1", *compiled], [b"1", *loaded], [b"22", *compiled]]


def test_a_kernel_runs_where_no_cache_can_be_kept(caplog):
    caplog.set_level("INFO", "oddleaf.kernels")
    namespace = {}
    exec("def double(x):\n    return 2 * x", namespace)
    assert jit.kernel(namespace["double"])(4) == 8
    assert "set NUMBA_CACHE_DIR" in caplog.text
