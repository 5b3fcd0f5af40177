import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sigfold.findings.run import stability
from sigfold.validation.resampling import Design, RandomSplits, StratifiedFolds, split_samples


@given(st.lists(st.integers(1, 3), min_size=6, max_size=14), st.booleans(), st.integers(0, 99))
def test_permutations_and_splits_respect_subjects_and_blocks(sizes, varies_within, seed):
    rng = np.random.default_rng(seed)
    subjects = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    blocks = rng.integers(2, size=subjects.size) if varies_within else subjects % 2
    design = Design(subjects, np.zeros_like(subjects), blocks, varies_within)
    donors = design.permute(rng)
    assert (blocks[donors] == blocks).all()
    exchanges = set(zip(subjects.tolist(), subjects[donors].tolist(), strict=True))
    assert (
        sorted(taker for taker, _ in exchanges)
        == sorted(giver for _, giver in exchanges)
        == list(range(len(sizes)))
    )
    if varies_within:
        assert sorted(donors) == list(range(subjects.size))
    for splitter in (StratifiedFolds(3, 2), RandomSplits(0.2, 5)):
        for held_out in split_samples(splitter, design, subjects % 2, rng):
            assert 0 < held_out.sum() < held_out.size
            assert not set(subjects[held_out]) & set(subjects[~held_out])


def test_pairs_swap_their_labels_evenly():
    design = Design(np.arange(20) // 2, np.zeros(20, int), np.zeros(20, int), True)
    rng = np.random.default_rng(0)
    labels = np.array([design.permute(rng) % 2 for _ in range(400)])
    assert (labels[:, ::2] != labels[:, 1::2]).all()
    assert (abs(labels.mean(0) - 0.5) < 0.1).all()


def test_stability_is_one_for_equal_panels_and_zero_by_chance():
    rng = np.random.default_rng(0)
    assert stability([["a", "b"]] * 5, 30) == 1
    assert (
        abs(stability([rng.choice(30, 10, replace=False).tolist() for _ in range(300)], 30)) < 0.01
    )
