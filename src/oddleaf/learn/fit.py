"""One entry point for every way of learning a tree."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from oddleaf.core.edit import reweighted
from oddleaf.core.fitted import FittedTree, with_supports
from oddleaf.core.posterior import AGREEING, Posterior
from oddleaf.core.sampling import Seed, generator
from oddleaf.core.sources.gather import Data, Sources
from oddleaf.core.topology.assemble import resolve
from oddleaf.core.tree import Tree
from oddleaf.errors import InputError, count, note, require_choice, require_whole, some
from oddleaf.learn.bootstrap import kind_of, refits
from oddleaf.learn.build import conflict_in, try_to_build
from oddleaf.learn.consistent.required_clades import Required
from oddleaf.learn.data.checked_input import take_in
from oddleaf.learn.data.trees_to_rows import as_rows
from oddleaf.learn.search.anneal import refine, search
from oddleaf.learn.search.exact import exact
from oddleaf.learn.search.mincut import mincut
from oddleaf.learn.supertree.drop_clades import essential_part, labelled, supported_part
from oddleaf.learn.supertree.resolve_by_length import has_lengths, resolve_by_height
from oddleaf.learn.supertree.rooted import supertree
from oddleaf.parallel.workers import Progress, Workers

METHODS = ("auto", "build", "exact", "forest", "mincut", "posterior", "search")


def fit(
    data: Data,
    seed: Seed = 0,
    *,
    method: str = "auto",
    fans: bool = False,
    weights: Sequence[float] | None = None,
    constraint: Tree | None = None,
    supported_only: bool = False,
    samples: int | None = None,
    bootstrap: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> FittedTree:
    """Learn a tree from `Triplets`, a source tree, or a list of both.

    Args:
        method: "auto" gives a resolved tree that agrees with everything if there is one, and
            otherwise runs "search", which allows for wrong answers. "build" is `oddleaf.build`,
            "exact" the best agreement on up to 20 items, and "mincut" the paper's baseline.
            "posterior" gives a `Posterior` and "forest" a `Forest`, from answers alone.
        fans: read a source tree's polytomy as a true fan, not as unresolved.
        weights: a factor for each element of the list.
        constraint: a tree whose clades the result must show, on that tree's items.
        supported_only: keep only the clades that have more weight for them than against.
        samples: how many trees the posterior keeps; by default 200, or fewer past 20,000 items.
        bootstrap: refit on this many resamples, of participants if the answers name them, and give
            each clade's share of the refits as its support.
        threads: by default one for each core. The result does not depend on it.
        progress: called now and then with the share of the work that is done.

    With source trees, the result's `supports` are the `shares` of `oddleaf.support`, but NaN for a
    clade that makes no difference to any source.

    >>> from oddleaf import Triplets
    >>> fit(Triplets([["cat", "dog", "oak"]] * 9 + [["cat", "oak", "dog"]])).to_newick()
    '((cat,dog),oak);'
    """
    require_choice("method", method, METHODS)
    sources = take_in(data, fans, weights)
    if not sources.weights.any():
        raise InputError("there is no answer of weight above 0 to learn from", sources.files)
    _require_fitting_options(
        method, sources, bool(constraint or supported_only), samples, bootstrap
    )
    if method in ("posterior", "forest") or bootstrap:
        _note_unasked(sources)
    rng, workers = generator(seed), Workers(threads, progress)
    learn = partial(_learn, method, _checked(constraint, sources), supported_only, samples)
    kind = kind_of(sources) if bootstrap else ""
    share = 1 / (1 + bootstrap / 2)
    model = learn(sources, rng, workers.within(0, share))
    if bootstrap:
        plain = partial(_learn, "auto", None, False, None)  # the posterior's summary, at less cost
        again = refits(
            plain if method == "posterior" else learn,
            sources,
            kind,
            bootstrap,
            rng,
            workers.within(share, 1),
        )
        with_supports(model, kind, again)
    elif isinstance(model, Posterior):
        with_supports(model, "posterior", model.trees)
        if model.disagreement > AGREEING:
            note(
                f"the chains disagree ({model.disagreement:.2f} times as much as the samples of "
                "one), so probabilities and supports are too sure; where answers are far from any "
                "tree, prefer the bootstrap for supports and the forest for probabilities"
            )
    model._answers = None if sources.trees else sources.rows
    return model


def _require_fitting_options(
    method: str, sources: Sources, restricted: bool, samples: int | None, bootstrap: int
) -> None:
    require_whole("the number of bootstrap refits", bootstrap, 0, 10**4)
    if samples is not None:
        require_whole("the number of samples", samples, 1, 10**5)
        if method != "posterior":
            raise InputError("a number of samples goes with the method posterior")
    if method in ("posterior", "forest") and sources.trees:
        cause = f"the method {method} learns from tables of answers, not from source trees"
        raise InputError(f"{cause}; the default method gives their supports", sources.files)
    if method in ("posterior", "forest") and restricted:
        raise InputError(f"the method {method} takes no constraint, and keeps all its clades")
    if bootstrap and method in ("forest", "build"):
        raise InputError(f"the bootstrap does not go with the method {method}; use the default")


def _note_unasked(sources: Sources) -> None:
    unasked = sources.names.array[sources.mentions() == 0]
    if len(unasked):
        about = f"no answer is about {count(len(unasked), 'item')}, {some(unasked)}"
        note(f"{about}; their probabilities and supports rest on no evidence", sources.files)


def _learn(
    method: str,
    constraint: Tree | None,
    supported_only: bool,
    samples: int | None,
    sources: Sources,
    rng: np.random.Generator,
    workers: Workers,
) -> FittedTree:
    if method == "forest":
        from oddleaf.learn.forest.training import forest

        if sources.has_fans:
            note("a forest never answers with a fan; each fan counts as a third for every pair")
        return forest(sources.rows, rng, workers)
    if method == "posterior":
        from oddleaf.learn.search.posterior import posterior

        return posterior(sources.rows, try_to_build(sources), samples, rng, workers)
    built = try_to_build(sources, constraint) if method in ("auto", "build") else None
    if built is not None:
        as_it_is = method == "build" or supported_only
        tree = built if as_it_is else _complete(built, sources, constraint, rng, workers)
        method, noise = "build", None if sources.trees else 0.0
    elif method == "build":
        raise _why_not(sources, constraint)
    else:
        method = "search" if method == "auto" else method
        tree, noise = _tolerant(method, sources, Required(constraint, sources.names), rng, workers)
    if supported_only:
        tree = supported_part(tree, sources, constraint)
    model = FittedTree(labelled(tree, sources) if sources.trees else tree, method, noise)
    model._support_kind = "sources" if sources.trees else None
    return model


def _checked(constraint: Tree | None, sources: Sources) -> Tree | None:
    if constraint is None:
        return None
    if not isinstance(constraint, Tree):
        raise InputError(
            "the constraint must be one tree; read_trees gives a list, so pick from it"
        )
    unknown = [name for name in constraint.names if name not in sources.names.position]
    if unknown:
        cause = f"the constraint names {some(unknown)}, which no source has"
        raise InputError(f"{cause}; check the spelling, or remove it", constraint._where)
    return reweighted(constraint, 1.0)


def _why_not(sources: Sources, constraint: Tree | None) -> InputError:
    if constraint is None or try_to_build(sources) is None:
        return conflict_in(sources)
    # The constraint's polytomies are unresolved, so it can join only sources that are read alike.
    if not sources.hard:
        heavy = reweighted(constraint, sources.weights.sum() * len(sources.names))
        return conflict_in(Sources(sources.rows, (*sources.trees, heavy), False))
    return InputError(
        "the sources contradict the constraint; use the default method", sources.files
    )


def _complete(
    built: Tree,
    sources: Sources,
    constraint: Tree | None,
    rng: np.random.Generator,
    workers: Workers,
) -> Tree:
    """Settle what Aho's tree leaves open."""
    if built.is_binary:
        return built
    if has_lengths(sources) and not sources.has_fans:
        return resolve(resolve_by_height(built, sources), rng)
    return refine(built, sources, Required(constraint, sources.names), rng, workers)


def _tolerant(
    method: str, sources: Sources, required: Required, rng: np.random.Generator, workers: Workers
) -> tuple[Tree, float | None]:
    """A tree by a method that allows for conflicts, and the noise if it estimates that."""
    noise = None
    if method == "exact":
        [tree] = workers.run([partial(exact, sources, required.evidence)])
    elif method == "mincut":
        [tree] = workers.run([partial(mincut, as_rows(sources, rng), rng)])
    elif not sources.trees:
        tree, noise = search(sources.rows, required, rng, workers)
    else:
        tree = supertree(sources, required, rng, workers)
        if has_lengths(sources) and not sources.has_fans:
            tree = resolve_by_height(essential_part(tree, sources, required.tree), sources)
    tree = required.impose(tree)
    return tree if sources.has_fans else resolve(tree, rng), noise
