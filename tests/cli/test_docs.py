import re
from pathlib import Path

import pytest

from tests import manual

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def wording(output):
    """Without the figures, which move with the processor, and with the tests' short chains."""
    return re.sub(r"\b\d+([.,]\d+)*", "0", " ".join(output.split()))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_tutorials_quote_their_output(page, run):
    names, printed = {}, ""
    for language, block in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "python":
            exec(block, names)
        elif language == "sh":
            for line in re.findall("^oddleaf (.*)", block.replace("\\\n", ""), re.MULTILINE):
                done = run(line.partition("#")[0])
                status = re.search(r"# exits (\d)", line)
                assert done.status == (int(status[1]) if status else 0), done.err
                printed = done.out + done.err
        elif language == "text" and page.parent.name == "tutorials":
            for passage in block.split("...\n"):
                assert wording(passage) in wording(printed)


def test_links_lead_to_files():
    """`make docs` checks the manual's anchors too, but does not see the pages outside docs/."""
    for page in [*PAGES, *ROOT.glob("C*.md"), ROOT / "examples/README.md"]:
        for link in re.findall(r"\]\(([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / link).exists(), page


def test_the_reference_is_current():
    for path, text in manual.pages().items():
        assert path.read_text(encoding="utf-8") == text, "run: python -m tests.manual"
