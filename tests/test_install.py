"""The wheel's list of files. `make installed` goes further, and installs and runs it."""

from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def test_the_wheel_holds_every_file_of_the_package_and_no_other():
    """The builder obeys .gitignore, so a pattern there can drop a page or a table unnoticed."""
    builder = pytest.importorskip("hatchling.builders.wheel").WheelBuilder(str(ROOT))
    packed = {Path(file.distribution_path) for file in builder.recurse_included_files()}
    present = {
        path.relative_to(ROOT / "src")
        for path in (ROOT / "src" / "oddleaf").rglob("[!.]*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert packed == present
    kinds = {".py", ".pyi", ".typed", ".css", ".js", ".html", ".json", ".toml"}
    assert {path.suffix for path in packed} == kinds
