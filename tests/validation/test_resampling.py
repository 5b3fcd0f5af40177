import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sigfold.validation.resampling import Design, Resampling, StratifiedFolds
from tests.support import outcome_of


@given(st.lists(st.integers(5, 23), min_size=2, max_size=4), st.integers(2, 5), st.integers(0, 3))
def test_folds_partition_each_repeat_and_share_out_each_permuted_class(sizes, folds, permutation):
    y = np.repeat(np.arange(len(sizes)), sizes)
    resampling = Resampling(
        outcome_of(y, len(sizes)).strata(), Design.plain(y.size), StratifiedFolds(folds, 2), seed=0
    )
    donors, train = resampling.draw(np.full(2 * folds, permutation), np.arange(2 * folds))
    assert sorted(donors[0]) == list(range(y.size))
    assert ((~train).reshape(2, folds, -1).sum(1) == 1).all()
    for k in range(len(sizes)):
        assert np.ptp((~train & (y[donors] == k)).sum(1)) <= 1


def test_a_draw_depends_on_its_own_numbers_alone():
    resampling = Resampling(np.arange(30) % 2, Design.plain(30), StratifiedFolds(5, 2), seed=3)
    permutations, splits = np.divmod(np.arange(44), 11)
    donors, train = resampling.draw(permutations, splits)
    for k in (0, 10, 17, 43):
        alone = resampling.draw(permutations[[k]], splits[[k]])
        assert (alone[0] == donors[k]).all()
        assert (alone[1] == train[k]).all()
    assert (donors[0] == np.arange(30)).all()
    assert train[splits == 10].all()
    assert len({tuple(row) for row in donors}) == 4
    assert len({tuple(row) for row in train[splits < 10]}) == 40
