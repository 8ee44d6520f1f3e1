"""The encoder's inner loops over pixels, compiled by Numba. Decoding never imports this."""

import numpy as np

from ..arrays import Array
from .compiling import compiled


@compiled(fastmath=True, nogil=True)
def project(modes: Array, parities: Array, vector: Array) -> Array:
    """Each 8-bit mode's product with its half of the vector, without a floating-point copy of the modes."""
    products = np.empty(len(modes), np.float32)
    for index in range(len(modes)):
        mode, half = modes[index], vector[parities[index]]
        total = np.float32(0)
        for entry in range(len(mode)):
            total += np.float32(mode[entry]) * half[entry]
        products[index] = total
    return products


@compiled(fastmath=True, nogil=True)
def accumulate(modes: Array, parities: Array, amounts: Array) -> Array:
    """The transpose of `project`."""
    vector = np.zeros((2, modes.shape[1]), np.float32)
    for index in range(len(modes)):
        if amounts[index] != 0:
            amount, mode, half = amounts[index], modes[index], vector[parities[index]]
            for entry in range(len(mode)):
                half[entry] += np.float32(mode[entry]) * amount
    return vector


@compiled(fastmath=True, nogil=True)
def project_squares(modes: Array, weights: Array) -> Array:
    """Each 8-bit mode's weighted energy."""
    energies = np.empty(len(modes), np.float32)
    for index in range(len(modes)):
        mode, total = modes[index], np.float32(0)
        for entry in range(len(mode)):
            total += np.float32(mode[entry]) * np.float32(mode[entry]) * weights[entry]
        energies[index] = total
    return energies


@compiled(fastmath=True, nogil=True)
def blend_sums(
    reference_buffer: Array, indices: Array, texture: Array, wanted: Array, mask: Array, spans: Array
) -> Array:
    """For these earlier textures, with d the masked difference from this one: d . (wanted - texture), and d . d.

    The mask is 0 outside the spans of entries.
    """
    sums = np.zeros((2, len(indices)), np.float32)
    for place in range(len(indices)):
        along = length = np.float32(0)
        for half in range(2):
            for span in range(len(spans)):
                start, stop = spans[span, 0], spans[span, 1]
                earlier, share = reference_buffer[indices[place], half, start:stop], mask[start:stop]
                now, aim = texture[half, start:stop], wanted[half, start:stop]
                for entry in range(stop - start):
                    difference = (earlier[entry] - now[entry]) * share[entry]
                    along += difference * (aim[entry] - now[entry])
                    length += difference * difference
        sums[0, place], sums[1, place] = along, length
    return sums


@compiled(fastmath=True, nogil=True)
def interpolate(corners: Array, weights: Array, vertices: Array) -> Array:
    """A grid of points, each given by three complex vertices and its weights on them."""
    points = np.empty(corners.shape[:2], np.complex64)
    for row in range(corners.shape[0]):
        for column in range(corners.shape[1]):
            x = y = np.float32(0)
            for corner in range(3):
                vertex, weight = vertices[corners[row, column, corner]], weights[row, column, corner]
                x, y = x + vertex.real * weight, y + vertex.imag * weight
            points[row, column] = complex(x, y)
    return points


@compiled(fastmath=True, nogil=True)
def vertex_products(corners: Array, weights: Array, slopes: Array, columns: Array, vertices: int) -> Array:
    """J.T @ columns, where J is how each vertex's x and y change the samples that have these slopes."""
    products = np.zeros((2 * vertices, columns.shape[1]), np.float32)
    for sample in range(len(slopes)):
        values = columns[sample]
        for corner in range(3):
            row, weight = 2 * corners[sample, corner], weights[sample, corner]
            along_x, along_y = slopes[sample, 0] * weight, slopes[sample, 1] * weight
            by_x, by_y = products[row], products[row + 1]
            for column in range(len(values)):
                by_x[column] += along_x * values[column]
                by_y[column] += along_y * values[column]
    return products


@compiled(fastmath=True, nogil=True)
def vertex_curvature(corners: Array, weights: Array, slopes: Array, vertices: int) -> Array:
    """J.T @ J, for the same J."""
    curvature = np.zeros((2 * vertices, 2 * vertices))
    for sample in range(len(slopes)):
        x, y = slopes[sample, 0], slopes[sample, 1]
        for first in range(3):
            for second in range(3):
                row, column = 2 * corners[sample, first], 2 * corners[sample, second]
                weight = weights[sample, first] * weights[sample, second]
                curvature[row, column] += weight * x * x
                curvature[row, column + 1] += weight * x * y
                curvature[row + 1, column] += weight * x * y
                curvature[row + 1, column + 1] += weight * y * y
    return curvature
