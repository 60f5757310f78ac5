"""One file a job: its method, in the docstring, and `run(bench)`."""

from peers.jobs import distance, exact, folds, judgments, noise, read_csv, read_newick, supertrees

JOBS = {
    job.__name__.rpartition(".")[2]: job
    for job in (judgments, noise, exact, supertrees, distance, folds, read_newick, read_csv)
}
