"""The trainer for a shape with compiled records, whose kernel takes all a call's legs to one snapshot."""

import numpy as np

from harness.training.shape import Shape
from harness.training.steps import Tiles, Trained
from harness.training.tiling import Tiling
from harness.training.trainer import Call, Trainer


class RecordingTrainer(Trainer):
    def _call(self, tiling: Tiling, call: Call) -> Trained:
        found = super()._call(tiling, call)
        return found._replace(records=found.records[0, :, : call.recorded_legs].swapaxes(0, 1))

    def _tiles(self, tiling: Tiling, call: Call) -> Tiles:
        ends = call.steps.cumsum(axis=0)
        stops = np.concatenate([ends[: call.recorded_legs], ends[-1:]]).T
        widths = np.count_nonzero(call.rates[:, 1:], axis=1)  # see `packing.rate_mask`
        tiles = super()._tiles(tiling, call._replace(steps=ends[-1:]))
        return tiles._replace(
            stops=tiling.per_tile(stops[None], np.int32, self.shape.legs + 1),
            recorded_legs=tiling.per_tile(np.full_like(ends[-1:], call.recorded_legs), np.int32),
            width=tiling.per_run(widths[None], np.int32),
        )


def trainer_class(shape: Shape) -> type[Trainer]:
    return RecordingTrainer if shape.compiled_records else Trainer
