"""A likeness's face, and the state that inter frames carry it through. Encoder and decoder each hold one, in step."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..appearance.geometry import POSE, Geometry
from ..arrays import Array, Floats
from ..entropy.context_model import step_size
from ..model import Model
from .frame import BLEND_STRENGTHS, FIXED_REFERENCES, MAX_REFERENCES, InterFrame, ReferenceBlend, motion_qp

BLUR = np.array([1, 4, 6, 4, 1], np.float32) / 16  # takes out detail that has gone stale, or that motion has smeared
BLURRED = 1  # of the references
RETURN = 0.15  # of the way to its rest, that an expression is expected to go in a frame
REST_FRAMES = 20  # over which that rest is averaged


@dataclass(frozen=True, eq=False)
class Likeness:
    """A person, as a still describes them."""

    shape: Array  # complex vertices, before the pose
    pose: tuple[complex, complex]
    texture: Floats  # the face layer's vector


class Animation:
    """Every update is a blend or a sum, so a difference in rounding between two machines never grows."""

    def __init__(self, model: Model, likeness: Likeness) -> None:
        assert model.motion
        self.model, self.motion = model, model.motion
        self.geometry: Geometry = self.motion.geometry.around(likeness.shape)
        self.parameters: Floats = np.zeros(self.geometry.count)
        self.parameters[-POSE:] = self.geometry.pose_parameters(*likeness.pose)
        self.texture = likeness.texture
        self._speed, self._rest, self._age = np.zeros(self.geometry.count), self.parameters[:-POSE], 0
        self._reference_buffer = np.empty((MAX_REFERENCES, *self.texture.shape), np.float32)
        self._reference_buffer[0], self._stored = self.texture, 0
        self._unblurred: Floats | None = self.texture  # a decoder seldom needs its blur, so that waits

    @property
    def vertices(self) -> Array:
        return self.geometry.vertices(self.parameters)

    @property
    def reference_buffer(self) -> Floats:
        """The fixed references, then the latest textures, each new one replacing the oldest."""
        self._blur()
        return self._reference_buffer[: FIXED_REFERENCES + self._stored]

    def expected_parameters(self) -> Floats:
        expected = self.parameters + self.motion.momentum * self._speed
        expected[:-POSE] += RETURN * (self._rest - self.parameters[:-POSE])
        return np.asarray(expected)

    def moved(self, qp: int, motion: Array) -> Floats:
        return np.asarray(self.expected_parameters() + motion * step_size(motion_qp(qp)))

    def blended(self, texture: Floats, blend: ReferenceBlend) -> Floats:
        if blend.reference_index == BLURRED:
            self._blur()
        share = self.motion.regions[blend.region] * np.float32(blend.quarters / BLEND_STRENGTHS)
        return np.asarray(texture + share * (self._reference_buffer[blend.reference_index] - texture))

    def apply(self, inter: InterFrame) -> None:
        parameters = self.moved(inter.qp, inter.motion)
        # The first change may span any time, so it says nothing of speed.
        self._speed = (parameters - self.parameters) * (self._age > 0)
        self.parameters, self._age = parameters, self._age + 1
        self._rest = self._rest + (parameters[:-POSE] - self._rest) / min(self._age + 1, REST_FRAMES)
        for blend in inter.blends:
            self.texture = self.blended(self.texture, blend)
        if len(inter.texture):
            self.texture = self.texture + self.model.inter_layer.combine(inter.texture * step_size(inter.qp))
        if inter.is_reference:
            self.store_reference()

    def shift(self, change: Floats) -> None:
        """Add what the texture and all the references have lacked."""
        self.reference_buffer[:] += change
        self.texture = self.texture + change

    def store_reference(self) -> None:
        self._reference_buffer[FIXED_REFERENCES + self._stored % (MAX_REFERENCES - FIXED_REFERENCES)] = self.texture
        self._unblurred, self._stored = self.texture, self._stored + 1

    def _blur(self) -> None:
        if self._unblurred is not None:
            canvas = self.model.face.canvas
            planes = np.asarray(cv2.sepFilter2D(canvas.unpack(self._unblurred), -1, BLUR, BLUR), np.float32)
            self._reference_buffer[BLURRED], self._unblurred = canvas.pack(planes), None
