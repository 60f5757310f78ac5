import subprocess
import sys
import zipfile

import pytest

from oddleaf import InputError, Tree, parse_trees, read_model, write_model
from oddleaf.formats.trees import newick_nodes

NEXUS = "#NEXUS\nbegin trees;\n"

# The caps start once the kernels are loaded: 200 MB more, and 20 s of processor time.
CAPPED = """
import resource, sys, time, oddleaf
oddleaf.parse_trees("#NEXUS begin trees; tree t = (a,b); tree u = ((a),b);")
size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (size + 200_000_000,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 20,) * 2)
for path in sys.argv[1:]:
    try:
        print(oddleaf.read_model(path).n_leaves, "leaves")
    except oddleaf.InputError as error:
        print(error.cause)
"""


@pytest.mark.parametrize("check_first", [0, 10**8])
@pytest.mark.parametrize(
    "variable, fits, too_much, said",
    [
        ("ITEMS", "(((a)),(b),(c));", "(a,b,\nc,d);", "line 2: .* 3 items"),
        ("ITEMS", "(a,b);(a,c);", "(a,b);(c,d);", "3 items"),
        ("ROWS", "a;b;c;", "a;b;c;\nd;\ne;", "line 2: .* 3 trees"),
        ("ROWS", NEXUS + "tree t=a;" * 3, (NEXUS + "tree t=a;" * 2) * 2, "line 5: .* 3 trees"),
        ("NAME_LENGTH", "(杉杉杉,b)clade;", "(a,\nlong);", "line 2: .* 3 characters"),
        (
            "NAME_LENGTH",
            NEXUS + "tree t=a;",
            NEXUS + "translate 1 long; tree t=1;",
            "line 3: .* 3 c",
        ),
    ],
)
def test_limits_can_be_moved(variable, fits, too_much, said, check_first, monkeypatch):
    monkeypatch.setattr(newick_nodes, "_CHECK_FIRST", check_first)
    assert parse_trees(too_much)
    monkeypatch.setenv(f"ODDLEAF_MAX_{variable}", "3")
    assert parse_trees(fits)
    with pytest.raises(InputError, match=f"{said}.*ODDLEAF_MAX_{variable}"):
        parse_trees(too_much)


def test_a_stored_model_has_no_limit_on_its_names(tmp_path, monkeypatch):
    write_model(Tree([2, 2, -1], ["a" * 20_000, "b"]), tmp_path / "m.oddleaf")
    monkeypatch.setenv("ODDLEAF_MAX_ITEMS", "1")
    assert read_model(tmp_path / "m.oddleaf").names == ("a" * 20_000, "b")


def bombs(folder):
    """Small model files in which an entry unpacks to 256 MB, whatever size it states."""
    write_model(Tree([2, 2, -1]), folder / "whole")
    with zipfile.ZipFile(folder / "whole") as whole:
        header = whole.read("oddleaf.json")
    with zipfile.ZipFile(folder / "bomb", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bomb:
        bomb.writestr("oddleaf.json", header)
        with bomb.open("parent", "w") as entry:
            for _ in range(256):
                entry.write(bytes(2**20))
    data, size = (folder / "bomb").read_bytes(), (2**28).to_bytes(4, "little")
    return {
        data: "its entry parent is too large",
        data.replace(size, (12).to_bytes(4, "little")): "damaged or cut off",
        data.replace(size, (2**32 - 2).to_bytes(4, "little")): "ODDLEAF_MAX_BYTES",
    }


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
def test_huge_and_hostile_files_are_settled_under_caps(tmp_path):
    many = 10**6
    expected = bombs(tmp_path) | {
        b"(" * 11 * many: "10,000,000 items",
        b"(" + b"a," * 11 * many: "10,000,000 items",
        b"(b," + b"a" * many + b");": "10,000 characters",
        b"a;" * 6 * many: "5,000,000 trees",
        b";" * many: "no tree",
        b"\n" * many: "no tree",
        b"[" * many: "never closes",
        b"[" * many + b"]" * many + b"(a,b);": "2 leaves",
        b"[&" + b'="[' * many: "never closes",
        b"(a,b)" + b"1" * many + b"x;": "2 leaves",
        b"(a,b)[" + b"1" * many + b"x];": "2 leaves",
        b"(a,b:" + b"1" * many + b"x:1);": "not a number",
        b"(" * many + b"a" + b")" * many + b";": "1 leaves",
        NEXUS.encode() + b";" * many: "no tree",
        NEXUS.encode() + b"translate " + b"a " * many: "TRANSLATE entry",
        NEXUS.encode() + b"title " + b"\ntree a" * (many // 10): "no tree",
    }
    paths = [tmp_path / str(number) for number in range(len(expected))]
    for path, data in zip(paths, expected, strict=True):
        path.write_bytes(data)
    done = subprocess.run([sys.executable, "-c", CAPPED, *paths], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for said, wanted in zip(done.stdout.splitlines(), expected.values(), strict=True):
        assert wanted in said
