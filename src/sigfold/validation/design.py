"""How the samples belong together, which every split and permutation must respect."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from sigfold.arrays import Ints


def numbered(*columns: ArrayLike) -> Ints:
    """The distinct combinations of these columns as 0, 1, 2, ... in sorted order."""
    codes = np.zeros(np.size(columns[0]), np.int64)
    for column in columns:
        levels, within = np.unique(np.asarray(column), return_inverse=True)
        _, codes = np.unique(codes * levels.size + within, return_inverse=True)
    return codes


@dataclass(frozen=True)
class Design:
    """Each array numbers the samples' groups from 0.

    subjects : samples that stay on one side of every split
    balance : groups that folds should sample evenly, after the outcome
    blocks : strata and batches, within which outcomes are permuted
    varies_within : whether any subject's samples differ in outcome
    """

    subjects: Ints
    balance: Ints
    blocks: Ints
    varies_within: bool = False

    @classmethod
    def plain(cls, n_samples: int) -> Self:
        return cls(
            np.arange(n_samples), np.zeros(n_samples, np.int64), np.zeros(n_samples, np.int64)
        )

    def take(self, samples: Ints) -> "Design":
        own = self.subjects[samples]
        subjects = np.cumsum(np.bincount(own) > 0)[own] - 1
        return Design(subjects, self.balance[samples], self.blocks[samples], self.varies_within)

    @cached_property
    def n_subjects(self) -> int:
        return int(self.subjects.max()) + 1

    @cached_property
    def first_samples(self) -> Ints:
        """One sample of each subject."""
        return np.unique(self.subjects, return_index=True)[1]

    @property
    def has_repeats(self) -> bool:
        return self.n_subjects < self.subjects.size

    def subject_strata(self, strata: Ints, balanced: bool = True) -> Ints:
        """One stratum for each subject, from the lowest and the highest of its samples'."""
        fine = strata * (self.balance.max() + 1) + self.balance if balanced else strata
        lowest, highest = strata[self.first_samples], fine[self.first_samples]
        if not self.has_repeats:
            return highest
        np.minimum.at(lowest, self.subjects, strata)
        np.maximum.at(highest, self.subjects, fine)
        return lowest * (highest.max() + 1) + highest

    def permute(self, rng: np.random.Generator) -> Ints:
        """For each sample, the sample whose outcome it takes.

        Subjects of one kind exchange their outcomes. Where outcomes vary within subjects, they
        are shuffled there too.
        """
        kinds = self._kinds
        donors = np.empty(self.n_subjects, np.int64)
        donors[np.argsort(kinds, kind="stable")] = np.argsort(kinds + rng.random(self.n_subjects))
        if not self.varies_within:
            return self.first_samples[donors[self.subjects]]
        shuffled = np.lexsort((rng.random(self.subjects.size), self.blocks, self.subjects))
        samples = np.empty(self.subjects.size, np.int64)
        samples[np.lexsort((self.blocks, donors[self.subjects]))] = shuffled
        return samples

    @cached_property
    def _kinds(self) -> Ints:
        """Subjects are of a kind if they span the same blocks and, where outcomes vary within
        subjects, have as many samples in each."""
        blocks: list[list[int]] = [[] for _ in range(self.n_subjects)]
        for subject, block in zip(self.subjects.tolist(), self.blocks.tolist(), strict=True):
            blocks[subject].append(block)
        return numbered([str(sorted(each if self.varies_within else set(each))) for each in blocks])
