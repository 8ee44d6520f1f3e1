"""Choosing each frame's camera and head warp."""

import numpy as np

from ...models.analysis.fitting import Fit
from ...models.analysis.habit_fit import HabitFit
from ...models.analysis.rounding import round_adaptive
from ...models.analysis.surround_motion import SurroundTracker
from ...models.analysis.usual_surround import SeenFrame
from ...models.arrays import Floats, Integers
from ...models.inter.context import WarpContext, bustle_of, flag_bits
from ...models.inter.frame import CAMERA_STEP, InterFrame, warp_step
from ...models.inter.head_warp import CAMERA, Warp
from ...models.inter.layers import LayerName, Layers
from ..decoder.reconstruction import Reconstruction
from .worth import FrameCost, Worth

WARP_FRAMES = 1.3  # for which a better warp lasts
WARP_SHARE = 0.15  # of the face's bits; beyond it, a bit must gain ever more
CAMERA_BITS = 16  # the worth that sets a camera moving
ROUNDS = (1, 3)  # of fitting the modes: the next frame goes on from this one, but a packet's first has far to go
HABIT_SECONDS = 20.0  # over which it is learnt


class WarpEncoder:
    """`follow` a frame, then ask for its `values` at any qp, and `accept` those that were written."""

    def __init__(self, reconstruction: Reconstruction, cost: FrameCost) -> None:
        self._reconstruction, self._cost, self._tables = reconstruction, cost, reconstruction.model.geometry_tables
        self.tracker = SurroundTracker(reconstruction.head_warp, self.layers.vertices)
        self._usual_bits = self._camera_bits = self._mode_bits = 0.0
        self._camera_values: Integers = np.zeros(CAMERA, np.int64)
        self._camera: Floats = np.zeros(CAMERA)
        self.start_person()

    def start_person(self) -> None:
        """Their lasting layer shows another pose now."""
        head_warp = self._reconstruction.head_warp
        self.habit_fit = HabitFit(head_warp, HABIT_SECONDS * self._cost.fps)
        self._expected: Floats = np.zeros(len(head_warp.modes))
        self._lasting_modes: Floats = self._expected
        self._modes = Fit(self._expected, np.eye(len(head_warp.modes)))

    @property
    def layers(self) -> Layers:
        assert self._reconstruction.layers
        return self._reconstruction.layers

    @property
    def is_lasting(self) -> bool:
        """False while a lossy packet's own plate stands in for the likeness's layers."""
        lasting = self._reconstruction.lasting_layers
        return bool(lasting and lasting.vertices is self.layers.vertices)

    def follow(self, frame: SeenFrame, context: WarpContext, worths: list[Worth], restarts: bool) -> None:
        reconstruction, sent = self._reconstruction, self._reconstruction.warp_parameters
        self.tracker.take(frame)
        wanted = (self.tracker.camera.parameters - sent[:CAMERA]) / CAMERA_STEP
        curvature = self.tracker.camera.curvature * CAMERA_STEP**2 / self._lambda(worths[LayerName.BACKGROUND])
        # A camera at rest must stay exactly so, or the wall would shimmer.
        least = CAMERA_BITS / (1 + context.camera_moved)
        self._camera_values, self._camera_bits = self._rounded(wanted, curvature, context.sizes[:CAMERA], least, 0)
        self._camera = sent[:CAMERA] + self._camera_values * CAMERA_STEP
        features = reconstruction.features(frame.vertices, self._camera)
        self._expected = reconstruction.expected_modes(features)
        start = self._lasting_modes if restarts else self._expected
        self._modes = self.tracker.fit_sent(self.layers, self._camera, start, ROUNDS[restarts])
        if self.is_lasting:
            self._lasting_modes = self._modes.parameters
            self.habit_fit.add(features, self._modes)

    def recall(self, frame: SeenFrame) -> None:
        """Come nearer to a frame that may be far from an earlier call's layers."""
        self.tracker.take(frame)
        self._modes = self.tracker.fit_sent(
            self.layers, self.tracker.camera.parameters, self._lasting_modes, ROUNDS[True]
        )
        self._lasting_modes = self._modes.parameters

    def values(self, inter: InterFrame, context: WarpContext, worth: Worth) -> Integers:
        """A plate shows the present pose, and so needs no modes."""
        step, sizes = warp_step(inter.qp), context.sizes[CAMERA:]
        wanted = (self._modes.parameters - self._expected) / step * (not inter.plate)
        curvature, flag = self._modes.curvature * step**2 / self._lambda(worth), flag_bits(bustle_of(inter.motion).warp)
        values, self._mode_bits = self._rounded(wanted, curvature, sizes, flag, flag)
        return np.concatenate([self._camera_values, values])

    @property
    def bits(self) -> float:
        """Of the last values."""
        return self._camera_bits + self._mode_bits

    def accept(self) -> None:
        self._usual_bits += (self.bits - self._usual_bits) / self._cost.fps

    def shown(self, inter: InterFrame) -> Warp:
        """As a receiver will have it."""
        return self.tracker.warp(self.layers, self._camera, self._expected + inter.warp[CAMERA:] * warp_step(inter.qp))

    def sharp(self) -> Warp:
        return self.tracker.sharp_warp(self.layers, self._modes.parameters)

    def _lambda(self, worth: Worth) -> float:
        return worth.lambda_(WARP_FRAMES / max(self._usual_bits / (WARP_SHARE * self._cost.bits), 1) ** 3)

    def _rounded(
        self, wanted: Floats, curvature: Floats, sizes: Integers, least: float, flag: float
    ) -> tuple[Integers, float]:
        """The values and their bits: zeros, unless the error is worth `least` bits and they pay for the `flag` too."""
        if wanted @ curvature @ wanted > max(least, 0):
            values, bits = round_adaptive(wanted, curvature, sizes, self._tables, 1.0)
            if values.any() and values @ curvature @ (2 * wanted - values) > bits + flag:
                return values, bits
        return np.zeros(len(wanted), np.int64), 0.0
