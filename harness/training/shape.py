"""What a kernel is compiled for, and roughly what it costs."""

from dataclasses import dataclass

from harness.problem.network import Network

LANES = (4, 8, 16)
ORDER_ELEMENTS = 2**19  # row indices handed to one mini-batch call


@dataclass(frozen=True)
class Shape:
    """A kernel trains `tiles` tiles in turn. A tile is `lanes` runs together, or with 0 lanes one run.

    Runs lie side by side on the last axis, where tiny networks vectorise best; or, `stacked`, on the
    first, where each keeps its own matrix products.
    """

    network: Network
    sizes: tuple[int, ...]
    rows: int
    batch: int | None
    lanes: int
    stacked: bool = False
    tiles: int = 1

    @property
    def tile_runs(self) -> int:
        return max(self.lanes, 1)

    @property
    def capacity(self) -> int:
        return self.tiles * self.tile_runs

    @property
    def step_rows(self) -> int:
        return self.batch or self.rows

    @property
    def parameters(self) -> int:
        return self.network.parameters(self.sizes)

    @property
    def order_steps(self) -> int:
        """The most mini-batch steps in one call."""
        return max(1, ORDER_ELEMENTS // (self.capacity * self.step_rows))

    # The estimates below were fitted on one CPU. They steer the plan, and never a result.

    @property
    def is_small(self) -> bool:
        """Whether dispatching each operation would cost more than doing it."""
        if self.lanes:
            return not self.stacked
        return self.parameters * (self.step_rows if self.step_rows > 1 else 0.25) < 8_000

    @property
    def step_seconds(self) -> float:
        """One step of one pair of twins."""
        layers, units, weights, rows = (
            len(self.sizes) - 1,
            sum(self.sizes[1:]),
            self.parameters,
            self.step_rows,
        )
        if self.lanes and not self.stacked:
            # More lanes hide the latency of each operation, until the tile outgrows the cache.
            gain = 4 / self.lanes * 0.55 + 0.45 + (self.lanes - 4) * weights * rows / 4_000
            per_row = 16 * units + 2.6 * weights * (1 + weights / 500)
            return 1e-9 * gain * rows * (1 + (rows - 1) / 16) * per_row
        if self.is_small:
            return 1e-9 * (60 * layers + rows * (18 * units + (1.8 if rows > 1 else 1.2) * weights))
        dispatch = layers * (500 + 6_000 / self.tile_runs)
        return 1e-9 * (dispatch + 2 * weights + rows * (18 * units + 0.6 * weights))

    @property
    def compile_seconds(self) -> float:
        layers = len(self.sizes) - 1
        return 0.3 + (0.16 if self.lanes else 0.13) * layers * (1 + layers / 50)
