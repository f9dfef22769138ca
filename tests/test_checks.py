"""What is masked or missing is never data, and every kind of table reads alike."""

from collections import deque

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import motslab as ml

FRAMES = [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch]
MASKED = np.ma.array([[1, 0, 1], [1, 1, 0]], mask=[[0, 0, 0], [0, 0, 1]])
READERS_OF_MATRICES = {
    "means": ml.GaussianBandit,
    "samples": ml.DiscreteBandit,
    "values": lambda matrix: ml.DiscreteBandit(matrix, np.ones((2, 3))),
    "weights": lambda matrix: ml.DiscreteBandit([1, 2, 3], matrix),
    "table": ml.TableBandit,
    "linear": ml.LinearBandit,
    "contexts": lambda matrix: ml.LogisticBandit(np.ones((2, 3)), contexts=matrix),
    "labelled": lambda matrix: ml.LabelledBandit(matrix, [0, 1]),
    "hypotheses": ml.Hypotheses,
    "clipping": lambda matrix: ml.clipped_normal(matrix, 1, 1),
    "agent": lambda matrix: ml.LinUCB(sigma=1).start(2, features=3).select_many(matrix),
}


@pytest.mark.parametrize("read", READERS_OF_MATRICES.values(), ids=list(READERS_OF_MATRICES))
@pytest.mark.parametrize(
    "form",
    [np.ma.array, list, deque, lambda matrix: [list(row) for row in matrix]],
    ids=["array", "rows", "deque", "cells"],
)
def test_a_masked_entry_is_refused(read, form):
    read(form(np.ma.array(MASKED.data, mask=False)))
    with pytest.raises(ValueError, match=r"is masked in row (1, column )?2"):
        read(form(MASKED))


@pytest.mark.parametrize("masked", [np.ma.masked, np.ma.array(1, mask=True)])
def test_a_masked_number_is_refused(masked):
    for call in (
        lambda: ml.GaussianBandit([1, 0], masked),
        lambda: ml.EpsilonGreedy(epsilon=masked),
        lambda: ml.BetaTS().start(2, seed=masked),
        lambda: ml.BetaTS().start(2).warm_start({0: (5, masked)}),
        lambda: ml.DiscreteBandit([1, masked], [[1, 1], [1, 1]]),
        lambda: ml.estimate_value([1, 0], 0.5, masked),
        lambda: ml.LinUCB(sigma=1).start(2, features=3).select({0: masked}),
    ):
        with pytest.raises(ValueError, match="is masked"):
            call()


LABELS = {
    "NaN": ["a", np.nan, "b"],
    "None": ["a", None, "b"],
    "numbers": [1, np.nan, 2],
    "masked": np.ma.array(["a", "b", "b"], mask=[0, 1, 0]),
    "masked numbers": np.ma.array([0, 1, 1], mask=[0, 1, 0]),
    "masked cell": ["a", np.ma.masked, "b"],
    "masked object": pd.Series(["a", np.ma.masked, "b"], dtype=object),
    "pandas": pd.Series(["a", None, "b"]),
    "pandas NA": pd.Series(["a", None, "b"], dtype="string"),
    "pandas truth": pd.Series([True, None, False], dtype="boolean"),
    "pandas category": pd.Series([1, None, 2], dtype="category"),
    "pandas dates": pd.Series(pd.to_datetime(["2020-01-01", None, "2020-01-02"], utc=True)),
    "polars": pl.Series(["a", None, "b"]),
    "polars category": pl.Series(["a", None, "b"], dtype=pl.Categorical),
    "arrow": pa.array([1, None, 2]),
    "arrow dictionary": pa.chunked_array([["a", None, "b"]]).dictionary_encode(),
}


@pytest.mark.parametrize("labels", LABELS.values(), ids=list(LABELS))
def test_a_missing_label_is_not_a_category(labels):
    table = {"gaps": labels, "full": [0, 1, 0]}
    for call in (
        lambda: ml.LabelledBandit(table, "gaps"),
        lambda: ml.LabelledBandit(table, "full"),
        lambda: ml.replay(ml.BetaTS(), "gaps", "full", 0.5, data=table),
        lambda: ml.replay(ml.ProbitTS(), "full", "full", 0.5, contexts=["gaps"], data=table),
    ):
        with pytest.raises(ValueError, match=r"column 'gaps'\) is (missing|masked) in row 1"):
            call()
    with pytest.raises((TypeError, ValueError), match=r"masked|an arm must be"):
        ml.BetaTS().start(labels)


def test_the_word_nan_is_a_label():
    assert ml.LabelledBandit(np.eye(3), ["nan", "rice", "nan"]).classes == ("nan", "rice")


@pytest.mark.parametrize("labels", [[3, 1, 3, 0], [7, -1, 7, -2], np.uint8([3, 1, 3, 0])])
def test_whole_labels_keep_their_values(labels):
    bandit = ml.LabelledBandit(np.eye(4), labels)
    assert bandit.classes == tuple(sorted(set(labels))) and bandit.labels.tolist() == [2, 1, 2, 0]


@pytest.mark.parametrize("frame", FRAMES)
def test_every_kind_of_table_reads_alike(frame):
    rng = np.random.default_rng(0)
    numbers = {"r": rng.integers(2, size=99).tolist(), "x": rng.random(99).tolist()}
    log = {**numbers, "arm": rng.choice(["a", "b"], 99).tolist(), "p": [0.5] * 99}
    matrix = np.transpose(list(numbers.values()))
    assert ml.estimate_value("r", "p", "p", data=frame(log)).ips.value == np.mean(log["r"])
    assert ml.LabelledBandit(frame(log), "arm") == ml.LabelledBandit(log, "arm")
    assert ml.TableBandit(frame(numbers)) == ml.TableBandit(matrix)
    assert ml.DiscreteBandit([0, 1], frame(numbers)) == ml.DiscreteBandit([0, 1], matrix)
    replays = [
        ml.replay(ml.ProbitTS(), "arm", "r", "p", contexts=contexts, data=frame(log), seed=1).rows
        for contexts in (["r", "x"], frame(numbers), matrix)
    ]
    assert_array_equal(replays[0], replays[2])
    assert_array_equal(replays[1], replays[2])
    assert list(ml.BetaTS().start(frame({"arm": ["b", "a"]})["arm"]).arms) == ["b", "a"]


def test_numbers_that_arrow_calls_categories_are_coded_one_hot():
    table = pa.table({"zone": pa.array([10, 20]).dictionary_encode(), "class": [0, 1]})
    assert ml.LabelledBandit(table, "class").feature_names == ("zone=10", "zone=20")


@pytest.mark.parametrize("frame", [*FRAMES, lambda table: pd.DataFrame(table).convert_dtypes()])
@pytest.mark.parametrize(
    "cells", [[1, 1, None], [0.5, 1.0, None], [True, True, None], [0.5, 1.0, np.inf]], ids=str
)
@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")
def test_an_error_about_a_table_names_the_column_and_the_row(frame, cells):
    table = frame({"a": [1, 0, 1], "b": cells})
    for call in (
        lambda: ml.estimate_value("b", 0.5, 0.5, data=table),
        lambda: ml.estimate_value("a", "b", 0.5, data=table),
        lambda: ml.LabelledBandit(table, "a"),
        lambda: ml.TableBandit(table),
        lambda: ml.DiscreteBandit([1, 2], table),
        lambda: ml.LinUCB(sigma=1).start(2, features=2).select_many(table),
    ):
        with pytest.raises(ValueError, match=r"column 'b'\) is (missing|not finite).* row 2"):
            call()


def test_text_among_numbers_is_found():
    table = {"a": [1, 0, 1], "b": pd.Series([1, 0, "n/a"])}
    with pytest.raises(TypeError, match=r"column 'b'\) in row 2 must be a number, got 'n/a'"):
        ml.estimate_value("b", 0.5, 0.5, data=table)
    with pytest.raises(ValueError, match=r"column 'b'\) .* row 2 has 'n/a'"):
        ml.LabelledBandit(table, "a")
