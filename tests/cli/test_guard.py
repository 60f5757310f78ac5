"""No result lands on an input."""

import shlex
import shutil
from pathlib import Path
from typing import get_type_hints

import pytest
from PIL import Image
from typer.main import get_command

from oddleaf.cli import app
from oddleaf.cli.common.guard import RESULTS

COMMANDS = get_command(app).commands
LINKS = {"itself": None, "a symbolic link": Path.symlink_to, "a hard link": Path.hardlink_to}


def paths_of(command):
    hints = get_type_hints(command.callback)
    return [own for own in command.params if "Path" in str(hints.get(own.name))]


WRITING = {name for name in COMMANDS if any(own.name in RESULTS for own in COMMANDS[name].params)}


def test_the_guard_knows_which_paths_are_written():
    for own in (own for command in COMMANDS.values() for own in paths_of(command)):
        writes = "-o" in own.opts or own.help.startswith(("Write", "Draw", "Also write"))
        assert writes == (own.name in RESULTS)


@pytest.mark.parametrize("name", sorted(WRITING - {"reproduce", "study"}))
def test_no_result_of_any_command_lands_on_any_of_its_inputs(run, saved, name):
    paths = paths_of(COMMANDS[name])
    arguments = [own for own in paths if own.param_type_name == "argument"]
    more = {"propose": "--questions 5", "select": "--budget 1", "split": "--goal new-lineage"}.get(
        name, ""
    )
    kept = saved("kept", "kept.csv")
    for result in (own for own in paths if own.name in RESULTS):
        for given in (own for own in paths if own.name not in RESULTS):
            line = [name, *("kept.csv" if own is given else "other" for own in arguments)]
            line += [given.opts[0], "kept.csv"] * (given not in arguments)
            line += shlex.split(more)
            done = run(shlex.join([*line, result.opts[0], "kept.csv"]))
            assert "also an input" in done.err and kept.read_text() == "kept", line


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("pictures", ["pics", "list.txt"])
def test_a_figure_does_not_land_on_a_stimulus(run, saved, pictures, link):
    Path("pics").mkdir()
    for name in "abc":
        Image.new("RGB", (9, 9), "red").save(f"pics/{name}.png")
    saved("pics/a.png\npics/b.png\npics/c.png\n", "list.txt")
    saved("((a,b),c);", "tree.nwk")
    stimulus, target = Path("pics/a.png").absolute(), "pics/a.png"
    if LINKS[link]:
        LINKS[link](Path(target := "figure.png"), stimulus)
    before = stimulus.read_bytes()
    done = run(f"draw tree.nwk --pictures {pictures} -o {target}")
    assert "also an input" in done.err and stimulus.read_bytes() == before


def test_files_that_are_named_in_other_ways(run, saved):
    dates = saved("id,date\na,2001\nb,2002\nc,2003\nd,2004\n", "dates.csv")
    saved("((a,b),(c,d));", "tree.nwk")
    saved("a\nb\nc\nd\n", "ids.txt")
    shutil.copy("examples/train.csv", "m.low.csv")
    for line in (
        "split tree.nwk ids.txt --goal later-dates --folds 2 --dates dates.csv -o dates.csv",
        "matrix m.low.csv --bootstrap 2 -o m.csv",
        "export 'examples/t*.csv' -o examples/test.csv",
    ):
        assert "also an input" in run(line).err
    assert dates.read_text().startswith("id,date")


def test_results_in_a_folder_of_genes_are_no_genes(run):
    Path("genes").mkdir()
    for number, tree in enumerate(["(a,b,(c,(d,e)));", "(a,b,(e,(d,c)));", "(a,c,(b,(d,e)));"]):
        Path(f"genes/g{number}.nwk").write_text(tree)
    for name in ("species.nwk", "m.oddleaf", "m.oddleaf"):
        assert run(f"fit genes -o genes/{name} --json").json["trees"] == 3
    assert "lies in a folder" in run("fit genes -o genes/g1.nwk").err
    Path("genes/other.nwk").write_text("(a,d,(c,(b,e)));")
    assert run("score genes/other.nwk genes --json").json["rows"] == 3
