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
def blend_sums(reference_buffer: Array, texture: Array, wanted: Array, mask: Array) -> tuple[Array, Array]:
    """For each earlier texture, with d its masked difference from this one: d . (wanted - texture), and d . d."""
    toward, lengths = np.zeros(len(reference_buffer), np.float32), np.zeros(len(reference_buffer), np.float32)
    for reference_index in range(len(reference_buffer)):
        along = length = np.float32(0)
        for half in range(2):
            earlier, now, aim = reference_buffer[reference_index, half], texture[half], wanted[half]
            for entry in range(len(mask)):
                difference = (earlier[entry] - now[entry]) * mask[entry]
                along += difference * (aim[entry] - now[entry])
                length += difference * difference
        toward[reference_index], lengths[reference_index] = along, length
    return toward, lengths


@compiled(fastmath=True, nogil=True)
def luma_jacobian(pixels: Array, corners: Array, weights: Array, slopes: Array, moves: Array) -> Array:
    """How each parameter changes the luma of the given frame pixels, folded: (2, entries, parameters).

    `slopes` is (2, entries, 2), along x and y; `moves` is (2, vertices, parameters), along x and y.
    """
    count = moves.shape[2]
    jacobian = np.zeros((2, pixels.shape[1], count), np.float32)
    for entry in range(pixels.shape[1]):
        even, odd = jacobian[0, entry], jacobian[1, entry]
        for side in range(2):
            pixel, sign = pixels[side, entry], np.float32(1 - 2 * side)
            for corner in range(3):
                along_x = slopes[side, entry, 0] * weights[corner, pixel]
                along_y = slopes[side, entry, 1] * weights[corner, pixel]
                move_x, move_y = moves[0, corners[corner, pixel]], moves[1, corners[corner, pixel]]
                for parameter in range(count):
                    change = along_x * move_x[parameter] + along_y * move_y[parameter]
                    even[parameter] += change
                    odd[parameter] += sign * change
    return jacobian
