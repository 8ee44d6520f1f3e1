"""One likeness's pictures: its intra frame, the parts that add to it, and the inter frames that move it."""

from dataclasses import dataclass, replace

import numpy as np

from ...models.appearance.backdrop import sway, swayed
from ...models.arrays import Array, Floats, Picture
from ...models.inter.animation import Animation, Likeness, refined
from ...models.inter.frame import InterFrame
from ...models.model import Model
from ..bitstream.aspect import ASPECT_ONE, picture_shape
from ..bitstream.inter import code_part
from ..bitstream.intra import IntraFrame
from ..bitstream.range_coder import RangeDecoder
from .dequantise import backdrop_vector, face_vector, placement_of
from .rendering import Scene, backdrop_of, paint, toned


@dataclass(frozen=True, eq=False)
class VideoScene:
    model: Model
    scene: Scene

    def paint(self, size: int) -> Picture:
        return paint(self.model, self.scene, size)

    def toward(self, later: "VideoScene", share: float) -> "VideoScene":
        def mixed(start: Array, end: Array) -> Array:
            return np.asarray(start + (end - start) * share)

        first, second = self.scene, later.scene
        backdrop = None if first.backdrop is None or second.backdrop is None else mixed(first.backdrop, second.backdrop)
        vertices, texture = mixed(first.vertices, second.vertices), mixed(first.texture, second.texture)
        return VideoScene(self.model, Scene(first.aspect, vertices, texture, backdrop))


class Reconstruction:
    """The encoder holds one too, in step with a receiver that has lost nothing."""

    def __init__(self, model: Model, intra: IntraFrame, k: int | None, lossy: bool) -> None:
        self._model, self.intra, self._k = model, intra, k
        self.likeness = likeness_of(model, intra)
        self.restart()

    def add_part(self, payload: bytes) -> None:
        """Parts come in order. On a lossy link `restart` follows."""
        code_part(RangeDecoder(payload), self._model, self._k, part := InterFrame())
        texture, backdrop = refined(self._model, self.likeness.texture, self.likeness.backdrop, part)
        self.likeness = replace(self.likeness, texture=texture, backdrop=backdrop)

    def restart(self) -> None:
        """Go back to the likeness, as each packet for a lossy link does."""
        self.animation = Animation(self._model, self.likeness)

    def apply(self, inter: InterFrame) -> None:
        self.animation.apply(inter)

    def scene(self) -> VideoScene:
        model, animation, aspect, grey = self._model, self.animation, self.intra.aspect, self.intra.grey
        vertices, backdrop = animation.vertices, backdrop_of(model, animation.backdrop, grey)
        if backdrop is not None:
            backdrop = swayed(backdrop, sway(animation.first_vertices, vertices, picture_shape(aspect, ASPECT_ONE)))
        return VideoScene(model, Scene(aspect, vertices, video_texture(model, animation.texture, grey), backdrop))


def likeness_of(model: Model, intra: IntraFrame) -> Likeness:
    placement, geometry = placement_of(intra), model.geometry
    return Likeness(
        geometry.shape(placement),
        geometry.pose(placement),
        face_vector(model, intra),
        backdrop_vector(model, intra),
    )


def video_texture(model: Model, vector: Floats, grey: bool) -> Floats:
    """Without the post-filter, which would double a frame's time and gain little."""
    return toned(model.face.canvas.unpack(vector), grey)
