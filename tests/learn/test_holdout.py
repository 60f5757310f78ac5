from collections import Counter, defaultdict

import numpy as np
import pytest

import oddleaf
from oddleaf import InputError, Triplets
from oddleaf.simulate import answers_from_tree, random_tree
from tests.reference.trees import named_rows


def with_people(answers):
    people = np.arange(len(answers)) % 13
    return Triplets(answers.rows, answers.kind, answers.names, participants=people)


@pytest.mark.parametrize("by", ["question", "participant"])
def test_a_group_stays_on_one_side(by):
    answers = with_people(answers_from_tree(random_tree(9), 600, kind="anchor"))
    groups = map(frozenset, named_rows(answers)) if by == "question" else answers.participants
    fold, seen = oddleaf.answer_folds(answers, 4, by=by), defaultdict(set)
    for group, number in zip(groups, fold, strict=True):
        seen[group].add(number)
    assert {len(folds) for folds in seen.values()} == {1}
    assert np.bincount(fold).max() < 1.25 * 150
    assert (fold != oddleaf.answer_folds(answers, 4, by=by, seed=1)).any()


def test_repeats_do_not_flatter_cross_validation():
    """Random answers, each given ten times, can be memorised but not predicted."""
    answers = answers_from_tree(random_tree(40), 60, noise=2 / 3)
    found = oddleaf.cross_validate(answers[np.arange(600) % 60], 3)
    assert found.accuracy < 0.5 and found.ceiling.majority > 0.95 and len(found.folds) == 3
    learnable = with_people(answers_from_tree(random_tree(12), 900, noise=0.2))
    assert oddleaf.cross_validate(learnable, 3, by="participant").accuracy == pytest.approx(
        0.8, abs=0.04
    )


@pytest.mark.parametrize("kind", ["odd", "anchor"])
def test_the_ceiling_equals_its_definition(kind):
    answers = answers_from_tree(random_tree(7, polytomies=0.3), 150, kind=kind, noise=0.3)
    votes = defaultdict(list)
    for row, fan in zip(named_rows(answers), answers.fans, strict=True):
        votes[frozenset(row), kind == "anchor" and row[0]].append(None if fan else row[2])
    repeated = [given for given in votes.values() if len(given) > 1]
    total, agreeing = sum(map(len, repeated)), 0
    for given in repeated:
        for own in given:
            others = Counter(given) - Counter([own])
            leading = [choice for choice in others if others[choice] == max(others.values())]
            agreeing += (own in leading) / len(leading)
    found = oddleaf.noise_ceiling(answers)
    assert found.majority == sum(max(Counter(given).values()) for given in repeated) / total
    assert (found.leave_one_out, found.answers) == (pytest.approx(agreeing / total), total)


def test_counts_are_repeats_and_single_answers_are_not():
    assert oddleaf.noise_ceiling(Triplets([[0, 1, 2], [0, 2, 1]], weights=[3, 1])).majority == 0.75
    assert oddleaf.noise_ceiling(Triplets([[0, 1, 2], [0, 1, 3]])) is None
    with pytest.raises(InputError, match="who gave them"):
        oddleaf.answer_folds(Triplets([[0, 1, 2]]), by="participant")


def test_participants_survive_files_and_selection(saved, tmp_path):
    answers = oddleaf.read_triplets(saved("Subject ID,a,b,odd\n007,x,y,z\n7,x,z,y\n"))
    assert answers.participants.tolist() == ["007", "7"] and answers[1:].participants.tolist() == [
        "7"
    ]
    oddleaf.write_triplets(answers, tmp_path / "again.csv")
    assert oddleaf.read_triplets(tmp_path / "again.csv").participants.tolist() == ["007", "7"]
