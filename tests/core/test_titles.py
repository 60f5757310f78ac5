"""A data frame is read by its titles, as the same table in a file is."""

import pandas as pd
import polars as pl
import pytest

from oddleaf import InputError, Triplets, parse_trees, read_triplets
from tests.reference.trees import named_rows

every_library = pytest.mark.parametrize("frame_of", [pl.DataFrame, pd.DataFrame])


def columns(titles):
    return {title: [f"x{place}", f"y{place}"] for place, title in enumerate(titles.split(","))}


@every_library
@pytest.mark.parametrize(
    "titles",
    [
        "outlier,item1,item2",
        "Odd One Out,trial,Image B,Image A",
        "negative,positive,reference",
        "loser,head,winner",
    ],
)
def test_frames_are_read_as_files_are(frame_of, titles, saved):
    expected = read_triplets(saved(pl.DataFrame(columns(titles)).write_csv()))
    assert named_rows(Triplets(frame_of(columns(titles)), expected.kind)) == named_rows(expected)


@pytest.mark.parametrize("titles", ["u,v,w", "c,a,b"])
def test_titles_that_give_no_answer_leave_the_order_alone(titles):
    assert named_rows(Triplets(pl.DataFrame(columns(titles))))[0] == ["x0", "x1", "x2"]


@every_library
def test_titles_tell_a_tree_the_kind_of_question(frame_of):
    [tree] = parse_trees("((cat,dog),oak);")
    questions = frame_of({"left": ["oak"], "right": ["dog"], "Reference": ["cat"]})
    assert tree.predict(questions).tolist() == ["dog"]


@every_library
def test_weights_and_participants_come_along(frame_of):
    frame = frame_of({"subject": ["p1"], "odd": ["oak"], "a": ["cat"], "b": ["dog"], "count": [3]})
    answers = Triplets(frame)
    assert (answers.weights.tolist(), answers.participants.tolist()) == ([3], ["p1"])
    assert Triplets(frame, weights=[2]).weights.tolist() == [2]
    assert parse_trees("((cat,dog),oak);")[0].predict(frame).tolist() == ["oak"]


@pytest.mark.parametrize(
    "titles, message",
    [
        ("a,b,c,outlier", "'outlier' cannot be taken"),
        ("a,b,central", "'central' cannot be taken"),
        ("a,b,odd,outlier", "could each be 'odd'"),
        ("ref,near,far", 'need kind="anchor"'),
    ],
)
def test_columns_that_would_be_misread_are_refused(titles, message):
    with pytest.raises(InputError, match=message):
        Triplets(pl.DataFrame(columns(titles)))
