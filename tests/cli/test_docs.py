import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page, run):
    for line in "".join(blocks(page, "sh")).splitlines():
        if line.startswith("oddleaf "):
            done = run(line.partition("#")[0].removeprefix("oddleaf "))
            assert done.status == ("# exits 1" in line), done.err
    exec("".join(blocks(page, "python")), {})
    for link in re.findall(r"\]\(([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / link).exists()
