"""Which rows each mini-batch step uses: consecutive slices of one shuffled epoch after another."""

import numpy as np

from harness.problem.network import Array

BLOCK_ROWS = 4096  # small tables are shuffled many epochs at a time


class RowOrder:
    """The order depends on the seed and the step alone, so twins, and a resumed sweep, see the same."""

    def __init__(self, seeds: Array, rows: int, batch: int) -> None:
        self.seeds, self.run_seed = np.unique(seeds, return_inverse=True)
        self.rows, self.batch = rows, batch
        self.epochs = max(1, BLOCK_ROWS // rows)
        self.latest: tuple[int, Array] = (-1, None)

    def __call__(self, start: int, steps: int) -> Array:
        """Row numbers as (runs, steps, batch)."""
        size, first, count = self.epochs * self.rows, start * self.batch, steps * self.batch
        blocks = [self._block(number) for number in range(first // size, (first + count - 1) // size + 1)]
        stream = blocks[0] if len(blocks) == 1 else np.concatenate(blocks, axis=1)
        return stream[self.run_seed, first % size : first % size + count].reshape(-1, steps, self.batch)

    def _block(self, number: int) -> Array:
        if self.latest[0] != number:
            in_order = np.tile(np.arange(self.rows), (self.epochs, 1))
            shuffled = [
                np.random.default_rng([seed, number, 1]).permuted(in_order, axis=1) for seed in self.seeds
            ]
            self.latest = number, np.array(shuffled, np.int32).reshape(len(self.seeds), -1)
        return self.latest[1]
