import cv2
import numpy as np

from facewire.models.analysis.kernels import vertex_curvature, vertex_products
from facewire.models.analysis.sampling import sampler_of
from facewire.models.analysis.subject import Subject
from facewire.models.appearance.shape import to_complex
from facewire.models.model import load_model


def test_a_sample_under_the_reference_shape_is_the_packed_picture():
    model = load_model()
    frame, canvas = model.frame, model.face.canvas
    noise = np.random.default_rng(0).normal(0, 300, (*frame.shape, 3)).astype(np.float32)
    planes, vertices = cv2.GaussianBlur(noise, (0, 0), 4), to_complex(frame.reference)
    subject = Subject(planes, np.ones(frame.shape, np.uint8), vertices[: frame.points], 0, 1)
    vector = sampler_of(frame, canvas).sample(subject, vertices).vector(model.face.mean)
    packed = canvas.pack(planes)
    assert np.linalg.norm(vector - packed) < 0.02 * np.linalg.norm(packed)


def test_the_sums_per_vertex_are_those_of_the_whole_jacobian():
    random, samples, vertices = np.random.default_rng(0), 50, 7
    corners = np.array([random.permutation(vertices)[:3] for _ in range(samples)], np.uint16)
    weights, slopes, columns = (random.random((samples, width), np.float32) for width in (3, 2, 4))
    jacobian = np.zeros((samples, vertices, 2))
    jacobian[np.arange(samples)[:, None], corners] = weights[..., None] * slopes[:, None]
    jacobian = jacobian.reshape(samples, -1)
    assert np.allclose(vertex_curvature(corners, weights, slopes, vertices), jacobian.T @ jacobian)
    assert np.allclose(vertex_products(corners, weights, slopes, columns, vertices), jacobian.T @ columns)
