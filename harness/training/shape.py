"""What a kernel is compiled for."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise

from harness.problem.network import Network

# A loop over lanes gets vector instructions if the compiler unrolls the sums inside it, and not the loop
# itself. Level 3 unrolls longer loops than level 1, so it suits wider layers, and needs more lanes.
LANES = (4, 16, 32)
SEPARATE_PARAMETERS, CACHED_PARAMETERS = 10_000, 400_000
SIDES = ("manual", "autodiff")
MOST_LAYERS_TOGETHER = 8
ORDER_ELEMENTS = 2**19  # row indices handed to one mini-batch call
# A checkpoint names them.
SWITCHES = (
    *("accelerated", "paired", "one_seed", "hasty", "fine_blocks"),
    *("compiled_losses", "measuring_steps", "compiled_records"),
)


@dataclass(frozen=True)
class Shape:
    """A kernel trains `tiles` tiles in turn. A tile is `lanes` runs together, or with 0 lanes one run.

    Runs lie side by side on the last axis, where tiny networks vectorise best; or, `stacked`, on the
    first, where each keeps its own matrix products. One call takes up to `legs` legs, each of some steps,
    and returns after each the weights or, with `compiled_records`, a record.
    """

    network: Network
    sizes: tuple[int, ...]
    rows: int
    batch: int | None
    lanes: int
    stacked: bool = False
    accelerated: bool = False  # planned for a GPU, where every operation of a step waits to be launched
    paired: bool = False  # both twins step in one loop, where they share that wait and each mini-batch's rows
    one_seed: bool = False  # the runs of a tile have the same seed, and so share their mini-batches
    tiles: int = 1
    legs: int = 1
    snapshot_steps: int = 1  # the most mini-batch steps that are needed from snapshot to snapshot
    hasty: bool = False  # compiled without optimising its loops
    fine_blocks: bool = False  # a step takes its rows in blocks that fit a small cache, even if they are few
    compiled_losses: bool = False  # the losses of records come from a kernel, and not from NumPy
    measuring_steps: bool = False  # the step after a record supplies its losses and manual gradient
    compiled_records: bool = False  # the kernel takes the records, and returns only the last weights
    procedure: str = "chain"  # of the manual side
    sigmoid: str = "stable"  # of the autodiff side
    sides: tuple[str, ...] = SIDES  # the twins that it can train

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
    def loss_capacity(self) -> int:
        """With room for one run only, XLA would drop the loop over runs and round differently."""
        return max(self.capacity, 2)

    @property
    def snapshot_count(self) -> int:
        """How often one call returns a run's weights."""
        return 1 if self.compiled_records else self.legs

    @property
    def step_rows(self) -> int:
        return self.batch or self.rows

    @property
    def shares_rows(self) -> bool:
        """Whether the runs of a tile take each step on the same rows."""
        return not self.batch or self.one_seed

    @cached_property
    def parameters(self) -> int:
        return self.network.parameters(self.sizes)

    @property
    def moves_both(self) -> bool:
        """Whether one call moves both twins."""
        return self.paired or self.compiled_records

    @property
    def flat_length(self) -> int:
        """The length of a run's flat weights. Of both twins, the manual one's come first."""
        return self.parameters * (2 if self.moves_both else 1)

    @property
    def layer_count(self) -> int:
        return len(self.sizes) - 1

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

        A CPU is slow to join large tensors, so each is a piece. Small ones compile faster as one. And a small
        kernel gets no pieces to reuse, because XLA aborts if its one function has an unused argument.
        """
        # With compiled records there are few calls, so pieces repay their compilation later.
        least = CACHED_PARAMETERS if self.compiled_records else SEPARATE_PARAMETERS
        if self.paired or self.is_small or self.parameters < least:
            return [0, self.flat_length]
        lengths = []
        for fan_in, fan_out in pairwise(self.sizes):
            lengths += [fan_out * fan_in, fan_out] if self.network.bias else [fan_out * fan_in]
        return list(accumulate(lengths * (2 if self.moves_both else 1), initial=0))

    @property
    def rates_length(self) -> int:
        """The length of a run's learning rates; see `packing.rate_mask`."""
        return 1 + max(self.sizes[1:-1], default=0)

    @property
    def costly_losses(self) -> tuple[str, ...]:
        """The twins whose losses take a pass of their own. NumPy's full-batch gradient brings its loss."""
        return SIDES if self.batch or self.paired else ("autodiff",)

    @property
    def loss_sides(self) -> tuple[str, ...]:
        """The twins whose losses are compiled."""
        return self.costly_losses if self.compiled_losses else ()

    @property
    def order_steps(self) -> int:
        """The most mini-batch steps from snapshot to snapshot."""
        fitting = ORDER_ELEMENTS // (self.snapshot_count * self.capacity * self.step_rows)
        return max(1, min(self.snapshot_steps, fitting))

    @property
    def order_length(self) -> int:
        """The mini-batches that a kernel gets per snapshot. A record needs the one that follows it."""
        return self.order_steps + self.compiled_records

    # The thresholds below were fitted on a few CPUs. They change no result beyond its rounding.

    @property
    def is_small(self) -> bool:
        """Whether dispatching each operation would cost more than doing it, on a CPU."""
        if self.accelerated:
            return False
        if self.stacked:
            return self.step_rows == 1 and self.lanes * self.parameters < 6_000
        if self.lanes:
            return True
        return self.parameters * (self.step_rows if self.step_rows > 1 else 0.25) < 8_000

    @property
    def is_slow_to_compile(self) -> bool:
        """A small kernel is one function, which one core compiles however deep it is."""
        return self.is_small and self.layer_count > MOST_LAYERS_TOGETHER

    def for_side(self, side: str) -> Shape:
        """The shape whose kernel trains this twin.

        In one kernel, what the twins have in common is compiled once. But slow ones are ready sooner apart.
        """
        return replace(self, sides=(side,)) if self.is_slow_to_compile and not self.moves_both else self

    @property
    def optimisation_level(self) -> int:
        return 3 if self.is_small and self.lanes > 16 else 1
