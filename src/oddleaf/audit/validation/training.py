"""Training a classifier in every fold, and gathering its held-out predictions and its rules."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from oddleaf.audit.folds.make import APART, LATER, Scheme
from oddleaf.audit.guarantee.assumptions import Terms
from oddleaf.audit.tips.split_column import NEITHER, TEST, TRAIN, Sides
from oddleaf.audit.validation.certificates import certify_folds
from oddleaf.audit.validation.covering import RuleSet
from oddleaf.audit.validation.findings import Guarantee, Rule
from oddleaf.audit.validation.learners import MODELS, Fit, Model, Training, any_estimator
from oddleaf.audit.validation.scores import origins
from oddleaf.audit.validation.study import Outcome, Study
from oddleaf.audit.validation.wording import rule_name, title_of
from oddleaf.core.tip_features import TipFeatures, require_row_for_each, unpacked
from oddleaf.errors import InputError, argument, note, quoted, require_choice
from oddleaf.kernels.arrays import Codes, Flags, Ints
from oddleaf.parallel.workers import Workers

_INNER_FOLDS = 5


class Plan(NamedTuple):
    """One kind of folds."""

    sides: Sides
    held_out: str
    inner: Scheme
    dealt: bool = False


@dataclass(frozen=True)
class Trainer:
    """A model, and the features in the form that it takes."""

    model: Model
    matrix: Any
    tips: list[str]
    """The id of each of the matrix's tips."""
    features: TipFeatures | None
    """None for a caller's matrix, which goes to the caller's estimator as it is."""

    @staticmethod
    def of(model: Any, features: Any, ids: list[str]) -> "Trainer":
        """Check that the model takes these features. By default it is rules, if that does."""
        if model is not None and not isinstance(model, str):
            if not (hasattr(model, "fit") and hasattr(model, "predict")):
                raise InputError(f"the model is one of {', '.join(MODELS)}, or an estimator")
            own = Model(partial(any_estimator, model), False, " ".join(repr(model).split()))
            if isinstance(features, TipFeatures):
                matrix = unpacked(features.rows, len(features.tips)).T.astype(np.float32)
                return Trainer(own, matrix, list(features.tips), features)
            matrix = features.tocsr() if hasattr(features, "tocsr") else features
            matrix = matrix if hasattr(matrix, "shape") else np.asarray(matrix)
            require_row_for_each(matrix.shape, len(ids))
            return Trainer(own, matrix, ids, None)
        features = features if isinstance(features, TipFeatures) else TipFeatures.of(features, ids)
        if model is None and not features.yes_or_no:
            note("not all features are 0 or 1, so the model is a logistic regression")
        model = model or ("rules" if features.yes_or_no else "logistic")
        require_choice("model", model, MODELS)
        if model == "rules" and not features.yes_or_no:
            row, tip = np.argwhere((features.rows != 0) & (features.rows != 1))[0]
            raise InputError(
                f"rules need yes-or-no features, and {quoted(features.names[row])} has the value "
                f"{features.rows[row, tip]:g}; give {argument('model', 'logistic')} or forest"
            )
        return Trainer(MODELS[model], features.rows, list(features.tips), features)

    @property
    def n_features(self) -> int:
        """The number of features that were given."""
        return len(self.features.names) if self.features else self.matrix.shape[1]

    @property
    def patterns(self) -> int | None:
        """The number of different yes-or-no features."""
        return len(self.features.rows) if self.features and self.features.yes_or_no else None

    def run(
        self,
        study: Study,
        plans: dict[str, Plan],
        place: Ints,
        terms: Terms,
        rng: np.random.Generator,
        workers: Workers,
    ) -> tuple[dict[str, Outcome], list[Rule]]:
        """Train in all folds of all plans. `place` is each used leaf's place among the `tips`."""
        models = [(self.model, self.matrix)]
        if self.features and self.patterns and self.model is not MODELS["rules"]:
            models.append((MODELS["rules"], self.features.rows))  # for the certificate

        def over_tips(values: Any, fill: int = 0) -> Any:
            laid = np.full(len(self.tips), fill, values.dtype)
            laid[place[study.used]] = values[study.used]
            return laid

        tasks = []
        for kind, plan in plans.items():
            for name, side in zip(plan.sides.names, plan.sides.each(), strict=True):
                train, seed = side == TRAIN, int(rng.integers(2**31))
                if len(np.unique(study.label[train])) == 1:
                    note(f"the train tips of fold {name} ({title_of(kind)}) are all of one class")
                inner = [over_tips(own, NEITHER) for own in _inner(plan.inner, train, rng)]
                known = over_tips(study.label & train), over_tips(train)
                tasks += [
                    Training(model.learner, matrix, *known, inner * model.has_sizes, seed)
                    for model, matrix in models
                ]
        done, outcomes, chosen = iter(workers.spread(tasks)), {}, {}
        for kind, plan in plans.items():
            fits = [[_on(next(done), place) for _ in models] for _ in plan.sides.names]
            outcomes[kind] = self._outcome(study, plan, fits, terms)
            chosen[kind] = Counter(r for fit, *_ in fits if fit.rules for r in fit.rules.rules)
        return outcomes, self._rules(study, chosen, place)

    def _outcome(self, study: Study, plan: Plan, fits: list[list[Fit]], terms: Terms) -> Outcome:
        predicted, scores = np.zeros(len(study.used), bool), np.zeros(len(study.used))
        folds = []
        for side, own in zip(plan.sides.each(), fits, strict=True):
            predicted[side == TEST] = own[0].positive[side == TEST]
            scores[side == TEST] = np.nan if own[0].scores is None else own[0].scores[side == TEST]
            folds.append((side[study.used], _on(own[0], study.used), _on(own[-1], study.used)))
        bounds, why = None, "a certificate needs yes-or-no features"
        if self.features is None:
            why += ", given as TipFeatures"
        if plan.sides.in_time:
            why = "no bound is proved for tips from different times"
        certificate = Guarantee(no_guarantee=why)
        if self.patterns and not plan.sides.in_time:
            certificate, bounds = certify_folds(
                study.working, study.label[study.used], folds, self.patterns, terms, plan.dealt
            )
        return Outcome(
            plan.sides,
            plan.held_out,
            study.used,
            predicted,
            None if np.isnan(scores).any() else scores,
            certificate,
            [self._described(fit.rules) if fit.rules else fit.setting for fit, *_ in fits],
            bounds,
        )

    def _described(self, found: RuleSet) -> str:
        assert self.features is not None
        names = [rule_name(self.features.names_of(row)[0], has) for row, has in found.rules]
        constant = "always negative" if found.is_or else "always positive"
        return (" OR " if found.is_or else " AND ").join(names) or constant

    def _rules(
        self, study: Study, chosen: dict[str, Counter[tuple[int, bool]]], place: Ints
    ) -> list[Rule]:
        found, label = [], study.label[study.used]
        for (row, present), folds in sum(chosen.values(), Counter()).most_common():
            assert self.features is not None
            holds = unpacked(self.matrix[row], len(self.tips))[place[study.used]] == present
            first, *equal = self.features.names_of(row)
            by_kind = {kind: own[row, present] for kind, own in chosen.items()}
            together, against = (origins(study.working, holds, own) for own in (label, ~label))
            found.append(Rule(first, present, equal, folds, by_kind, together, against))
        return found


def _inner(scheme: Scheme, train: Flags, rng: np.random.Generator) -> list[Codes]:
    """Folds of the train tips; of their clades, if they have a single lineage or date."""
    for own in (scheme, Scheme(scheme.tree, APART, scheme.min_length)):
        folds = min(_INNER_FOLDS, own.most_folds(train))
        if folds >= (1 if own.goal == LATER else 2):
            return list(own.draw(train, folds, rng).each())
    return []


def _on(fit: Fit, tips: Ints | Flags) -> Fit:
    scores = None if fit.scores is None else fit.scores[tips]
    return fit._replace(positive=fit.positive[tips], scores=scores)
