"""The posterior on simulated answers: the error of its vote, and its calibration."""

import warnings
from functools import partial

import numpy as np
from common import finish, row, table, target, timed

import oddleaf
from oddleaf.simulate import answers_from_tree, random_tree


def calibration_error(model, answers):
    """The mean gap between the predicted answer's probability and its frequency, in 15 bins."""
    right = (
        model.predict(answers) == answers.names.array[answers.rows[:, 1 + (answers.kind == "odd")]]
    )
    sure = model.predict_proba(answers).max(axis=1)
    return np.abs(np.bincount((15 * sure).astype(int).clip(max=14), sure - right)).sum() / len(sure)


def run(n_items, rows, seed, **model):
    truth, rng = random_tree(n_items, seed=seed), np.random.default_rng(seed + 1000)
    train, fresh = (answers_from_tree(truth, m, seed=rng, **model) for m in (rows, 100_000))
    posterior, seconds = timed(partial(oddleaf.fit, train, seed, method="posterior"))
    return train, fresh, posterior, seconds


def clean():
    table("n = 500, m = 16n, no noise", "k times error", "Range over ten trees")
    errors, seconds = [], []
    for seed in range(10):
        train, fresh, posterior, spent = run(500, 8000, seed)
        models = posterior, oddleaf.fit(train, seed), oddleaf.build(train, seed, binary=True)
        errors.append([16 * (1 - model.score(fresh)) for model in models])
        seconds.append(spent)
    names = f"Posterior vote ({np.mean(seconds):.1f} s)", "Default `fit`", "The paper's method"
    for name, values in zip(names, np.transpose(errors), strict=True):
        row(name, f"{values.mean():.3f}", f"{values.min():.2f} to {values.max():.2f}")
    target("k times error at most 0.31", np.mean(errors, axis=0)[0] <= 0.31)


def calibration():
    table("n = 200", "Rows", "Noise", "Estimated", "Calibration error", "Worst of five trees")
    for kind, rows, noise in (
        ("odd", 1000, 0.0),
        ("odd", 4000, 0.1),
        ("odd", 4000, 0.3),
        ("anchor", 4000, 0.1),
    ):
        runs = [run(200, rows, seed, kind=kind, noise=noise, ties="guess") for seed in range(5)]
        errors = [calibration_error(posterior, fresh) for _, fresh, posterior, _ in runs]
        estimated = np.mean([posterior.noise for _, _, posterior, _ in runs])
        shares = f"{noise:.0%}", f"{estimated:.1%}"
        row(kind, f"{rows // 200}n", *shares, f"{np.mean(errors):.3f}", f"{max(errors):.3f}")
        target(f"calibration, {kind}, {noise}", np.mean(errors) <= 0.02)


if __name__ == "__main__":
    warnings.simplefilter("ignore", oddleaf.InputWarning)
    run(20, 100, 0, noise=0.1)
    clean()
    calibration()
    finish()
