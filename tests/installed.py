"""Install oddleaf as a user would, outside the checkout, and run it: `make installed`.

It takes the last commit, needs a package index, and takes some minutes, so pytest does not run it.
Root can write anywhere, so root runs the commands as `nobody`, who must be able to run this Python.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
import time
import zipfile
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

ROOT = Path(__file__).resolve().parents[1]
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}
# Without a cache each run compiles anew, so these stand for all: a kernel, a table, a picture.
FEW = (
    "fit train.csv -o tree.nwk",
    "plan --items 200 --error 0.05 --noise 0.1",
    "report tree.nwk --tree-only -o tree.png",
)
OTHERS = (
    "fit train.csv --method forest -o model.oddleaf",
    "matrix model.oddleaf -o matrix.csv",
    "draw model.oddleaf --heat-map -o figure.pdf",
    "check taxonomy.nwk",
    "predict model.oddleaf questions.csv -o predicted.csv",
    "score model.oddleaf test.csv",
    "evaluate train.csv --folds 2",
    "report model.oddleaf test.csv -o report.html",
    "add tree.nwk more.csv -o larger.nwk",
    "export tree.nwk --clusters 3 -o clusters.csv",
    "compare tree.nwk taxonomy.nwk",
    "propose train.csv --questions 10 -o next.csv",
    "audit phylogeny.nwk isolates.csv --hypotheses 1000 --picture split.pdf",
    "simulate --tree phylogeny.nwk --features 20 -o genomes.csv",
    "validate phylogeny.nwk genomes.csv genomes.csv -o validation.html",
    "split phylogeny.nwk --goal new-lineage -o folds.csv",
    "select phylogeny.nwk --budget 5 -o chosen.csv",
    "bounds 01100011",
    "simulate --items 20 --answers 100 -o simulated.csv",
    "study items.txt -o study.toml",
    "reproduce --quick -o figures",
)
COLLECT = "collect items.txt --port 0"
EMBED = "embed items.txt -o words.csv"
ON_CLUSTER = "evaluate train.csv --scheduler missing.json"
_failed = []


def require(met, claim):
    print(f"{'ok' if met else 'FAILED':<7}{claim}", flush=True)
    if not met:
        _failed.append(claim)


def output_of(*words):
    return subprocess.check_output(words, text=True)


class User:
    """Someone with copies of the examples, in a folder away from the checkout and the package."""

    def __init__(self, venv, has_home, may_be_root=False):
        self.program, self.folder = venv / "bin/oddleaf", Path(tempfile.mkdtemp(dir=venv.parent))
        shutil.copytree(venv.parent / "clone/examples", self.folder, dirs_exist_ok=True)
        self.folder.chmod(0o777)
        self.home = self.folder / "home" if has_home else venv / "no-home"
        environment = {"HOME": str(self.home), "PATH": os.defpath}
        self.how = {"cwd": self.folder, "env": environment, "text": True}
        if os.geteuid() == 0 and not may_be_root:
            self.how |= NOBODY

    def run(self, line):
        return subprocess.run([self.program, *line.split()], capture_output=True, **self.how)

    def succeeds(self, *lines):
        for line in lines:
            start, done = time.perf_counter(), self.run(line)
            print(done.stderr, end="")
            clean = not done.returncode and not re.search("Traceback|Warning", done.stderr)
            require(clean, f"{line} ({time.perf_counter() - start:.0f} s)")

    def cached(self):
        files = (path for path in self.home.rglob("*") if path.is_file())
        return {path: path.stat().st_mtime_ns for path in files}


def pip(venv, *words):
    subprocess.run([venv / "bin/python", "-m", "pip", "-qq", *words], check=True, cwd=venv)


def build(venv, clone):
    """The wheel, built from the source distribution."""
    pip(venv, "install", "build")
    output_of(venv / "bin/python", "-m", "build", "-qq", "--outdir", clone.parent, clone)
    pip(venv, "uninstall", "--yes", "build")
    tracked = set(output_of("git", "-C", clone, "ls-files").splitlines())
    [sdist], [wheel] = clone.parent.glob("*.tar.gz"), clone.parent.glob("*.whl")
    with tarfile.open(sdist) as archive:
        names = {name.partition("/")[2] for name in archive.getnames()}
    require(names == tracked | {"PKG-INFO"}, "the source distribution holds the tracked files")
    with zipfile.ZipFile(wheel) as archive:
        names = {f"src/{name}" for name in archive.namelist() if ".dist-info/" not in name}
    require(names == {name for name in tracked if name.startswith("src/")}, "so does the wheel")
    return wheel


def package_in(venv):
    [package] = venv.glob("lib/*/site-packages/oddleaf")
    return package


def contents(package):
    files = (path for path in package.rglob("*") if "__pycache__" not in path.parts)
    return {path.relative_to(package): path.read_bytes() for path in files if path.is_file()}


def from_git(venv, clone):
    print("\nFrom a git URL, into a writable folder")
    pip(venv, "install", f"git+{clone.as_uri()}")
    same = contents(package_in(venv)) == contents(clone / "src/oddleaf")
    require(same, "it installs the same files as the wheel")
    User(venv, has_home=True, may_be_root=True).succeeds(*FEW)
    require(any(package_in(venv).rglob("*.nbc")), "compiled kernels are kept beside the package")
    shutil.rmtree(package_in(venv))  # pip would leave those kernels behind
    pip(venv, "uninstall", "--yes", "oddleaf")


def read_only(venv):
    """Run every command; return the user, whose cache is now warm."""
    print("\nFrom the wheel, in a read-only folder, with a home")
    user = User(venv, has_home=True)
    listed = re.findall(r"^  (\w+)  ", user.run("--help").stdout, re.MULTILINE)
    tried = {line.split()[0] for line in (*FEW, *OTHERS, COLLECT, EMBED)}
    require(set(listed) == tried, "every command of --help is tried")
    user.succeeds(*FEW, *OTHERS)
    before = user.cached()
    user.succeeds(*FEW)
    kept = {".nbc", ".json"} <= {path.suffix for path in before}
    require(kept and user.cached() == before, "a second run finds kernels and fonts in the cache")
    print("\nThe same, with no home to write in")
    User(venv, has_home=False).succeeds(*FEW)
    return user


def advice(user, line):
    """What a command that lacks its extra says to install."""
    done = user.run(line)
    said = re.search(r".*pip install (.*)", done.stderr)
    require(done.returncode == 2 and said, f"{line}: {done.stderr.strip()}")
    return said[1].split()


def serves(user):
    command, direct = [user.program, *COLLECT.split()], build_opener(ProxyHandler({}))

    def post(route, participant, **body):
        data = json.dumps(body | {"participant": participant}).encode()
        return json.load(
            direct.open(Request(link + route, data, {"Content-Type": "application/json"}))
        )

    with subprocess.Popen(command, stdout=subprocess.PIPE, **user.how) as server:
        try:
            link, owner = (server.stdout.readline().split()[1] for _ in range(2))
            pages = [direct.open(page, timeout=60).read() for page in (link, owner)]
            parts = re.findall(r'(?:src|href)="/?([\w/]+\.(?:js|css))"', pages[0].decode())
            pages += [direct.open(link + part, timeout=60).read() for part in parts]
            for number in range(20):
                ticket = post("question", f"p{number}")["ticket"]
                post("answer", f"p{number}", ticket=ticket, odd=0)
            looks = (time.sleep(1) or direct.open(owner).read() for _ in range(600))
            require(any(b'data-tree="tree?' in own for own in looks), "its refits give a tree")
        finally:
            server.send_signal(signal.SIGINT)
    require(all(pages) and server.returncode in (0, 130), f"{COLLECT} serves its pages and stops")


def extras(venv, user):
    print("\nMissing extras, installed as the messages say")
    advice(user, EMBED)  # `make pretrained` installs and runs that one
    wanted = [*advice(user, COLLECT), *advice(user, ON_CLUSTER)]
    output_of("chmod", "-R", "u+w", venv)
    pip(venv, "install", *wanted)
    output_of("chmod", "-R", "a-w", venv)
    serves(user)
    require("is no file" in user.run(ON_CLUSTER).stderr, "--scheduler loads Dask, and reads on")


def main(scratch):
    venv, clone = scratch / "venv", scratch / "clone"
    scratch.chmod(0o755)
    output_of("git", "clone", "--quiet", ROOT, clone)
    output_of(sys.executable, "-m", "venv", venv)
    try:
        subprocess.run([venv / "bin/python", "-c", ""], **User(venv, has_home=False).how)
    except PermissionError:
        sys.exit(
            "The user nobody cannot run this Python; try make installed PYTHON=/usr/bin/python3"
        )
    wheel = build(venv, clone)
    from_git(venv, clone)
    pip(venv, "install", wheel)
    output_of("chmod", "-R", "a-w", venv)
    extras(venv, read_only(venv))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
    print("\n" + ("\n".join(f"FAILED {claim}" for claim in _failed) or "All passed."))
    sys.exit(bool(_failed))
