"""What a kernel is compiled for, and roughly what it costs."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise

from harness.problem.network import Network

# A loop over lanes gets vector instructions if the compiler unrolls the sums inside it, and not the loop
# itself. Level 3 unrolls longer loops than level 1, so it suits wider layers, and needs more lanes.
LANES = (4, 16, 32)
UNROLLED_TERMS = {1: 10, 3: 20}  # at each optimisation level
VECTOR_UNITS = 8  # without lanes, a step on a few rows is vectorised over the units
INLINED_ROWS = 128  # XLA inlines the products of a small kernel up to here
BLOCKED_VALUES, BLOCK_VALUES = 400_000, 10_000  # rows x units
ROUND_ROWS = 200  # whole cache lines; and no power of two, whose rows would evict each other
SEPARATE_PARAMETERS = 10_000
ORDER_ELEMENTS = 2**19  # row indices handed to one mini-batch call
EFFORTS = ("hasty", "thorough", "compiled_losses")  # the fields of a shape that trade compiling for running


@dataclass(frozen=True)
class Shape:
    """A kernel trains `tiles` tiles in turn. A tile is `lanes` runs together, or with 0 lanes one run.

    Runs lie side by side on the last axis, where tiny networks vectorise best; or, `stacked`, on the
    first, where each keeps its own matrix products. One call takes up to `legs` legs, each of some steps,
    and returns the weights after each.
    """

    network: Network
    sizes: tuple[int, ...]
    rows: int
    batch: int | None
    lanes: int
    stacked: bool = False
    tiles: int = 1
    legs: int = 1
    leg_steps: int = 1  # the most mini-batch steps that a leg needs
    hasty: bool = False  # compiled without optimising its loops
    thorough: bool = False  # compiled with XLA's slower, better code generator
    compiled_losses: bool = False  # the losses of records come from a kernel, and not from NumPy

    @property
    def tile_runs(self) -> int:
        return max(self.lanes, 1)

    @property
    def side_by_side(self) -> bool:
        return bool(self.lanes) and not self.stacked

    @property
    def capacity(self) -> int:
        return self.tiles * self.tile_runs

    @property
    def step_rows(self) -> int:
        return self.batch or self.rows

    @cached_property
    def parameters(self) -> int:
        return self.network.parameters(self.sizes)

    @property
    def units(self) -> int:
        return sum(self.sizes[1:])

    @property
    def largest_product(self) -> int:
        """The multiplications in the largest matrix product of one run's step."""
        return self.step_rows * max(fan_in * fan_out for fan_in, fan_out in pairwise(self.sizes))

    @cached_property
    def cuts(self) -> list[int]:
        """The bounds of the pieces in which a kernel returns the flat weights.

        XLA is slow to join large tensors, so each is a piece. Small ones compile faster as one, and a small
        kernel must not be given memory to reuse; see `compiler._compile`.
        """
        if self.is_small or self.parameters < SEPARATE_PARAMETERS:
            return [0, self.parameters]
        lengths = []
        for fan_in, fan_out in pairwise(self.sizes):
            lengths += [fan_out * fan_in, fan_out] if self.network.bias else [fan_out * fan_in]
        return list(accumulate(lengths, initial=0))

    @property
    def rates(self) -> int:
        """The length of a run's learning rates; see `packing.rate_mask`."""
        return 1 + max(self.sizes[1:-1], default=0)

    @property
    def order_steps(self) -> int:
        """The most mini-batch steps in one leg."""
        return max(1, min(self.leg_steps, ORDER_ELEMENTS // (self.legs * self.capacity * self.step_rows)))

    # The estimates below were fitted on a few CPUs. They change no result beyond its rounding.

    @property
    def block_rows(self) -> int | None:
        """How many rows a tile takes at a time in a pass over all, if they would not fit in the cache."""
        units = self.units * self.tile_runs
        block = ROUND_ROWS * max(1 if self.lanes else 2, BLOCK_VALUES // units // ROUND_ROWS)
        return block if self.rows * units >= BLOCKED_VALUES and self.rows >= 2 * block else None

    @property
    def step_block_rows(self) -> int | None:
        """The same for a step, where only matrix products on the full batch gain by it."""
        return None if self.side_by_side or self.batch else self.block_rows

    @property
    def is_small(self) -> bool:
        """Whether dispatching each operation would cost more than doing it."""
        if self.stacked:
            return self.step_rows == 1 and self.lanes * self.parameters < 6_000
        if self.lanes:
            return True
        return self.parameters * (self.step_rows if self.step_rows > 1 else 0.25) < 8_000

    @property
    def optimisation_level(self) -> int:
        return 3 if self.is_small and self.lanes > 16 else 1

    @cached_property
    def step_seconds(self) -> float:
        """One step of one pair of twins."""
        layers, units = len(self.sizes) - 1, self.units
        weights, rows = self.parameters, self.step_rows
        if not self.is_small:
            dispatch = layers * (300 + 4_000 / self.tile_runs) * rows / (self.step_block_rows or rows)
            inputs = self.sizes[0] / (1 if self.batch else self.tile_runs)  # a stack reads its rows once
            return 1e-9 * (dispatch + 4 * weights + rows * (14 * units + 0.3 * weights + 2 * inputs))
        if self.side_by_side:
            # Sums over rows or over units that stay loops, and values that outgrow the caches, cost extra.
            rolled = sum(terms > UNROLLED_TERMS[self.optimisation_level] for terms in (rows, max(self.sizes)))
            uncached = (1 + weights / 2_000) * (1 + rows * weights * self.lanes / 320_000)
            vectors = rows * (5 * units + 1.3 * weights) * 1.6**rolled * uncached
            return 1e-9 * (vectors if self.lanes >= 16 else 60 * layers + 1.3 * vectors)
        per_weight = 0.9 if rows == 1 else 1.3 if rows <= INLINED_ROWS else 2.8
        fills_vectors = all(n <= 4 or n % VECTOR_UNITS == 0 for n in self.sizes[1:-1]) or rows > VECTOR_UNITS
        waiting = 150 * layers / self.tile_runs  # for one operation's result; stacked runs wait together
        return 1e-9 * (waiting + rows * (12 * units + per_weight * weights)) * (1 if fills_vectors else 1.5)

    @property
    def hasty_penalty(self) -> float:
        """The seconds that a step loses by a hasty compilation, which takes half as long."""
        passes = self.step_rows if self.is_small else 1  # over the weights, outside library products
        return 1e-9 * (75 * self.step_rows * self.units + 20 * passes * self.parameters)

    @property
    def thorough_saving(self) -> float:
        """The seconds that a step gains from a thorough compilation, which takes twice as long."""
        network = self.network
        more_exponentials = (
            "tanh" in network.activation or network.output == "softmax" or "entropy" in network.loss
        )
        share = 0.45 if more_exponentials else 0.15
        return 0 if self.is_small else share * self.step_seconds + 3e-9 * self.parameters

    @cached_property
    def record_seconds(self) -> float:
        """One record of one run: a few steps on all the rows, or with mini-batches two forward passes."""
        if self.batch:
            return 0.7 * replace(self, batch=None, stacked=bool(self.lanes)).step_seconds
        return 3 * replace(self, lanes=0, stacked=False).step_seconds

    @cached_property
    def compile_seconds(self) -> float:
        """Both twins' kernels."""
        layers, per_layer = len(self.sizes) - 1, 0.2 if self.lanes or not self.is_small else 0.13
        if self.optimisation_level > 1:
            per_layer = 0.36
        elif self.is_small and not self.lanes and 1 < self.step_rows <= INLINED_ROWS:
            per_layer = 0.2 + min(self.parameters / layers, 200) / 400
        copies = 1.6 if self.step_block_rows else 1  # the first block has its own
        return 0.3 + copies * per_layer * layers * (1 + layers / 50)
