"""Choosing questions while answers come in. Fitting runs on a thread, so nobody waits for it."""

import secrets
import sys
import threading
from collections import deque
from concurrent.futures import CancelledError
from pathlib import Path
from typing import NamedTuple

import numpy as np

from oddleaf.collect.ledger import Question
from oddleaf.core.fitted import with_supports
from oddleaf.core.posterior import Posterior
from oddleaf.core.sampling import three_different
from oddleaf.core.scoring import Score
from oddleaf.core.sources.gather import gather
from oddleaf.core.triplets import Triplets
from oddleaf.errors import InputError
from oddleaf.formats.answers.study_store import read_store
from oddleaf.kernels.arrays import Singles
from oddleaf.learn.active.propose import SAMPLES, informative, spread_evenly
from oddleaf.learn.build import try_to_build
from oddleaf.learn.search.posterior import posterior
from oddleaf.parallel.workers import Workers
from oddleaf.simulate.answers import answers_from_tree
from oddleaf.simulate.trees import random_tree

_PAUSE = 0.5  # seconds between looks at the store
_FEWEST_READY = 500


class Standing(NamedTuple):
    """The last fit, which has seen the answers to chosen questions only."""

    model: Posterior | None = None
    learned_from: int = 0
    score: Score | None = None
    """On the answers to random questions."""
    participants: int = 0


class Chooser:
    """Hands out questions: chosen ones, and a share of uniformly random ones."""

    def __init__(
        self,
        store: Path,
        n_items: int,
        random_share: float,
        rng: np.random.Generator,
        features: Singles | None = None,
    ) -> None:
        self._store, self._n_items, self._random_share = store, n_items, random_share
        self._features = features
        self._rng, self._own_rng = rng.spawn(2)
        self._ready: deque[list[int]] = deque()
        self._lock, self._stopped = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._keep_up, daemon=True)
        self.standing, self.changes = Standing(), 1
        """Raise `changes` when the store has changed."""

    def question(self) -> Question:
        """The next one, at once."""
        with self._lock:
            is_random = bool(self._rng.random() < self._random_share)
            if not is_random and not self._ready:
                self._ready.extend(
                    spread_evenly(self._n_items, self._n_items // 3, self._rng).tolist()
                )
            a, b, c = (
                three_different(self._n_items, 1, self._rng)[0].tolist()
                if is_random
                else self._ready.popleft()
            )
        return Question(secrets.token_hex(10), (a, b, c), is_random)

    def start(self) -> None:
        """Begin to refit whenever there are new answers."""
        self._thread.start()

    def stop(self) -> None:
        """End that."""
        self._stopped.set()
        self._thread.join()

    def _keep_up(self) -> None:
        seen = 0
        while not self._stopped.wait(_PAUSE):
            if seen != self.changes:
                seen = self.changes
                try:
                    self.refit()
                except CancelledError:
                    return
                except InputError as error:
                    print(f"note: could not refit: {error}", file=sys.stderr)

    def refit(self) -> None:
        """Sample trees from the answers so far, and line up the most informative questions."""
        answers = read_store(self._store)
        is_random = ~answers.chosen
        chosen, people = (
            answers[~is_random],
            len(answers.people.names) if answers.people else 0,
        )
        if not len(chosen):
            self.standing = Standing(participants=people)
            return
        model = self._sampled(chosen)
        score = model.evaluate(answers[is_random]) if is_random.any() else None
        self.standing = Standing(model, len(chosen), score, people)
        number, workers = max(_FEWEST_READY, 2 * self._n_items), Workers(1, stop=self._stopped)
        ready = informative(chosen, model, self._features, number, self._own_rng, workers)
        with self._lock:
            self._ready = deque(ready.tolist())

    def warm_up(self) -> None:
        """Load or compile the kernels, which would else hold up the first participants."""
        for noise in (0.0, 0.3):
            answers = answers_from_tree(random_tree(8), 40, noise=noise)
            model = self._sampled(answers, 8)
            informative(answers, model, None, 1, self._own_rng, Workers(1))

    def _sampled(self, answers: Triplets, samples: int = SAMPLES) -> Posterior:
        built, workers = try_to_build(gather(answers)), Workers(1, stop=self._stopped)
        model = posterior(answers, built, samples, self._own_rng, workers)
        return with_supports(model, "posterior", model.members)
