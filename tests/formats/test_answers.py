"""The ways in which a table can give answers."""

import pytest

from oddleaf import InputError, InputWarning, read_triplets
from oddleaf.errors import naming_flags
from tests.reference.trees import named_rows

quiet = pytest.mark.filterwarnings("ignore::oddleaf.InputWarning")

SALMON = (
    "head,left,right,winner,sampler,score,puid,response_time,loser,head_html,winner_html\n"
    '0,2,1,1,ARR,0.5,p1,1.5,2,"<img src=""0.png"">",one\n'
)
NEXT = (
    "Participant ID,Response Time (s),Center,Left,Right,Answer,Alg Label\n"
    "p1,2.5,cat,oak,dog,dog,Test\n"
)
NEXT_RAW = (
    "participant_uid,index_center,target_center,target_left,target_right,target_winner\n"
    "p1,0,cat,oak,dog,dog\n"
)
TRIPLET_TOOLS = (
    '"","head","winner","loser","worker_id","rt","Center","Left","Right","Answer","sampleAlg"\n'
    '"1",0,1,2,"p1",900,"cat","oak","dog","dog","random"\n'
)


@pytest.mark.parametrize(
    "text, columns, row",
    [
        (SALMON, None, ["0", "1", "2"]),
        (NEXT, None, ["cat", "dog", "oak"]),
        (NEXT_RAW, None, ["cat", "dog", "oak"]),
        (TRIPLET_TOOLS, None, ["cat", "dog", "oak"]),
        (TRIPLET_TOOLS, "anchor=head,near=winner,far=loser", ["0", "1", "2"]),
    ],
)
def test_exports(text, columns, row, saved):
    triplets = read_triplets(saved(text), columns=columns)
    assert (triplets.kind, named_rows(triplets)) == ("anchor", [row])
    assert triplets.participants.tolist() == ["p1"]


def test_marked_checks_are_left_out(saved):
    check = '"2",0,1,3,"p1",900,"cat","dog","bus","dog","check"\n'
    with pytest.warns(InputWarning, match="line 3: left out 1 row marked as a check"):
        assert len(read_triplets(saved(TRIPLET_TOOLS + check))) == 1


@pytest.mark.parametrize(
    "text, columns",
    [
        (
            "user,chosen_center,triplet_object_1,triplet_object_2,triplet_object_3\np,x,y,x,z\n",
            None,
        ),
        ("a,b,c,most central,user\ny,x,z,2,p\n", None),
        ("a,b,central,user\ny,z,x,p\n", None),
        ("a,b,c,choice,user\nx,y,z,x,p\n", "central=choice"),
    ],
)
def test_the_most_central_of_three_gives_two_rows(text, columns, saved):
    triplets = read_triplets(saved(text), columns=columns)
    assert (triplets.kind, named_rows(triplets)) == ("anchor", [list("yxz"), list("zxy")])
    assert (triplets.location(1).line, triplets.participants.tolist()) == (2, ["p", "p"])


@quiet
@pytest.mark.parametrize(
    "text, expected",
    [
        ("a,b,c,votes_a,votes_b,votes_c,count\nx,y,z,3,,1,4\n", {"yzx": 3, "xyz": 1}),
        ("a,b,c,n1,n2,n3,n none\nx,y,z,0,2,0,1\nu,v,w,0,0,0,0\n", {"xzy": 2, "xyz fan": 1}),
        ("a,b,c,n1,n2,n3,n none\nx,y,z,,,,1\nu,v,w,,,,\n", {"xyz fan": 1}),
        ("anchor,left,right,left votes,right votes\nx,y,z,3,1\n", {"xyz": 3, "xzy": 1}),
        ("ref,a,b,count_a,count_b,weight\nx,y,z,3,0,0.5\n", {"xyz": 1.5}),
        ("anchor,near,far,votes_near,votes_far\nx,y,z,3,1\n", {"xyz": 3, "xzy": 1}),
        ("anchor,left,right,count\nx,y,z,3\nu,v,w,-2\n", {"xyz": 3, "uwv": 2}),
        ("anchor,near,far,count\nx,y,z,3\nu,v,w,-2\n", {"xyz": 3, "uwv": 2}),
        ("anchor,left,right,response\nx,y,z,True\nu,v,w,False\n", {"xyz": 1, "uwv": 1}),
        ("anchor,left,right,response\nx,y,z,1\nu,v,w,-1\n", {"xyz": 1, "uwv": 1}),
        ("anchor,a,b,answer\nx,y,z,A\nu,v,w,B\n", {"xyz": 1, "uwv": 1}),
    ],
)
def test_votes(text, expected, saved):
    triplets = read_triplets(saved(text))
    rows = zip(named_rows(triplets), triplets.fans.tolist(), triplets.weights, strict=True)
    assert {"".join(row) + " fan" * fan: weight for row, fan, weight in rows} == expected


@pytest.mark.parametrize(
    "text, message",
    [
        ("a,b,c,n_a,n_b,n_c\nx,y,z,1,2,3\nx,y,z,1,-2,3\n", "line 3: the count -2 is negative"),
        ("a,b,c,n_a,n_b,n_c\nx,y,z,1,2\n", "line 2: the row has 5 cells"),
        ("anchor,near,far,weight\nx,y,z,-1\n", "line 2: the weight -1 is negative"),
        ("anchor,left,right,weight\nx,y,z,1\n", "questions but no answer"),
        ("anchor,left,right,answer\nx,y,z,2\nx,y,z,-1\n", "line 3: the answer '-1'"),
        ("a,b,c,central\nx,y,z,none\n", "line 2: the answer 'none'"),
    ],
)
def test_answers_that_cannot_be_used(text, message, saved):
    with pytest.raises(InputError, match=message):
        read_triplets(saved(text))


def test_messages_name_the_argument_in_python_and_the_flag_in_commands(saved):
    path = saved("a,b,c,odd\n2,3,1,1\n3,1,2,2\n")
    with pytest.raises(InputError, match="columns='odd=odd' or columns='position=odd'"):
        read_triplets(path)
    with naming_flags(), pytest.raises(InputError, match="--columns odd=odd or --columns pos"):
        read_triplets(path)
