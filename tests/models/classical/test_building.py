from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from made_faces import made_faces

from facewire.models.analysis.landmark_search import search_arrays, stored_search
from facewire.models.appearance.shape import procrustes
from facewire.models.classical import matching, storage
from facewire.models.classical.annotations import read_annotation
from facewire.models.classical.building import Recipe, analysed, build_appearance, normalise_lighting
from facewire.models.classical.errors import errors_of, mean_error, sweep
from facewire.models.classical.search_training import train_search
from facewire.models.classical.warps import WARPS
from facewire.models.finder import find_subject
from facewire.models.training.photos import Photo, gather

STEGMANN = {
    "shape": [39.34, 12.66, 8.22, 5.92, 4.64, 4.32, 3.45, 2.69, 2.43, 2.18],
    "texture": [19.80, 9.58, 7.61, 6.52, 5.69, 4.71, 4.15, 3.50, 3.29, 2.96],
    "combined": [22.74, 12.59, 7.82, 5.81, 5.17, 4.29, 4.00, 3.42, 3.14, 2.94],
}


@pytest.fixture(scope="module")
def photos(portrait):
    return [Photo(Path("made"), landmarks, picture.copy) for picture, landmarks in made_faces(portrait, 20)]


@pytest.fixture(scope="module")
def built(photos):
    return build_appearance(photos[:16], Recipe())


def rebuilt_errors(model, photo):
    faces = sweep(model, model.analyse(photo.load(), photo.landmarks))
    return [errors_of(model, face, photo.load(), photo.landmarks) for face in faces.values()]


@pytest.mark.parametrize("weights", ["variance", "displacement"])
@pytest.mark.parametrize("warp", [name for name in WARPS if name != "none"])
def test_all_modes_give_back_a_training_face(photos, warp, weights):
    model, _ = build_appearance(photos[:5], Recipe(warp=warp, weights=weights, grey=True))
    first, *_, last = rebuilt_errors(model, photos[3])
    assert last.texture_mse < 0.01 and last.shape_me < 0.01
    assert last.photo_mse < first.photo_mse / 2


def test_an_unseen_face_improves_with_k(photos, built):
    first, *_, last = rebuilt_errors(built[0], photos[-1])
    assert last.texture_mse < first.texture_mse / 2 and last.shape_me < first.shape_me


def test_shape_and_texture_weigh_the_same(built):
    model, _ = built
    assert model.combined.total == pytest.approx(2 * model.texture.total, rel=1e-3)
    assert model.combined.percentages.sum() == pytest.approx(100, abs=0.01)


def test_pose_and_light_do_not_change_the_parameters(photos, built):
    model, photo = built[0], photos[-1]
    dimmed = np.rot90(photo.load() * 0.6 + 30).round().astype(np.uint8)
    turned = np.stack([photo.landmarks[:, 1], len(dimmed) - 1 - photo.landmarks[:, 0]], axis=1)
    before, after = model.analyse(photo.load(), photo.landmarks), model.analyse(dimmed, turned)
    assert model.parameters(after) == pytest.approx(model.parameters(before), abs=0.1)
    assert after.gain == pytest.approx(0.6 * before.gain, rel=0.01)


def test_lighting_is_iterated_until_every_texture_agrees_with_the_mean():
    random = np.random.default_rng(0)
    textures = (random.normal(size=500) + random.normal(0, 0.7, (9, 500))) * random.uniform(5, 50, (9, 1)) + 100
    normalise_lighting(textures)
    mean = textures.mean(axis=0)
    assert textures @ mean / 500 == pytest.approx(np.ones(9), abs=2e-3)
    assert textures.mean(axis=1) == pytest.approx(np.zeros(9), abs=1e-6)


def test_level_and_variance_shrink_the_model(photos, built):
    small, _ = build_appearance(photos[:16], Recipe(level=2, variance=80, grey=True))
    assert small.frame.length == pytest.approx(built[0].frame.length / 12, rel=0.15)
    assert small.shape.percentages[:-1].sum() < 80 <= small.shape.percentages.sum()
    assert small.shape.needed_for(98) is None


def test_sets_that_cannot_be_modelled(photos):
    with pytest.raises(ValueError, match="needs at least 3 photos of faces, and there are 2"):
        build_appearance(photos[:2], Recipe())
    with pytest.raises(ValueError, match="the same shape in every photo"):
        build_appearance(photos[:1] * 3, Recipe())
    with pytest.raises(ValueError, match="looks the same in every photo"):
        build_appearance([replace(photo, load=lambda: np.zeros((150, 150, 3), np.uint8)) for photo in photos], Recipe())
    with pytest.raises(ValueError, match="on pyramid level 6 the faces are under 8 pixels across"):
        build_appearance(photos, Recipe(level=6))


def test_the_search_corrects_a_displaced_start(photos):
    search = stored_search(search_arrays(train_search(photos[:16])))
    for photo in photos[16:]:
        start = search.first_guess(find_subject(photo.load())[1]) + np.array([1.5, -1])
        found = search.refine(photo.load(), start)
        assert mean_error(found, photo.landmarks) < min(0.7, mean_error(start, photo.landmarks) / 2)


@pytest.mark.parametrize("count", [2, 5, 12, 60])
def test_few_strangers_pass_the_threshold(built, count):
    """Each person is a random point, with a falling spectrum, and has two photos near it."""
    random, spectrum = np.random.default_rng(count), 1 / np.arange(1, 201) ** 0.8
    photos = np.repeat(random.normal(size=(count, 200)), 2, axis=0) + random.normal(0, 0.3, (2 * count, 200))
    modes, parameters = analysed((photos * spectrum).astype(np.float32), 100)
    names = [f"{number // 2}-{number % 2}.jpg" for number in range(2 * count)]
    known = matching.enrol(replace(built[0], texture=modes), names, parameters)

    def share_named(faces):
        scales, weights = modes.variances**-0.25, modes.project(faces * spectrum)
        outside = np.linalg.norm(faces * spectrum - modes.mean - weights @ modes.vectors, axis=1) * np.median(scales)
        lengths = np.hypot(np.linalg.norm(weights * scales, axis=1), outside)
        return np.mean((weights * scales @ known.class_means.T).max(axis=1) / lengths >= known.threshold)

    assert share_named(random.normal(size=(2000, 200))) <= 0.02
    assert share_named(photos + random.normal(0, 0.1, photos.shape)) > 0.9


def test_matching_and_adding(photos, built):
    model, parameters = built
    names = [str(number) for number in range(16)]
    known = matching.enrol(model, names, parameters)
    assert matching.match(known, matching.probe(model, photos[7].load(), photos[7].landmarks)).nearest == "7"

    disguised = photos[-1].load()
    disguised[85:110, 55:95] //= 3
    stranger = matching.probe(model, disguised, photos[-1].landmarks)
    assert matching.match(known, stranger).is_face and not matching.match(known, stranger).known
    known = storage.stored_known(storage.known_arrays(matching.with_face(known, "Zoë", stranger)), model)
    again = matching.match(known, stranger)
    assert (again.known, again.nearest, round(again.similarity, 2)) == (True, "Zoë", 1)

    noise = np.random.default_rng(0).integers(0, 256, (150, 150, 3), np.uint8)
    assert not matching.match(known, matching.probe(model, noise, photos[0].landmarks)).is_face


@pytest.mark.parametrize("damage", [lambda array: array[:-1], lambda array: array * np.nan, lambda array: array[None]])
def test_damaged_extras_are_refused(built, damage):
    arrays = storage.appearance_arrays(built[0])
    for name in arrays.keys() - {"frame.triangles"}:
        with pytest.raises(ValueError, match="the model file is damaged"):
            storage.stored_appearance(arrays | {name: damage(arrays[name])})


@pytest.mark.shared
def test_table_5_1(shared):
    model, _ = build_appearance(gather(shared / "imm", only=["*-1?"], leave_out=["0[234]-*"]), Recipe())
    for part, most in (("shape", 0.3), ("texture", 0.7), ("combined", 0.7)):
        assert np.abs(getattr(model, part).percentages[:10] - STEGMANN[part]).mean() <= most


@pytest.mark.shared
def test_the_thesis_aligned_relative_coordinates(shared):
    paths = sorted((shared / "imm").glob("*.asf"))
    frontal = [path for path in paths if path.match("*-1?.asf") and not path.match("0[234]-*")]
    for chosen, printed in ((frontal, [42.48, 11.95, 7.07]), (paths, [46.60, 17.02, 6.48])):
        shapes = procrustes(np.array([read_annotation(path).points for path in chosen]))[1]
        modes, _ = analysed(shapes.reshape(len(chosen), -1), 100)
        assert modes.percentages[:3] == pytest.approx(printed, abs=0.005)
    assert [modes.needed_for(share) for share in (25, 50, 80, 98)] == [1, 2, 6, 41]
