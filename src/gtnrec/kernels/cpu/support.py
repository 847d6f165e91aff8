"""Leave-one-out path support: the paths user – other item – other user – item."""

import numpy as np
from numpy import ndarray

from gtnrec.core.rows import Rows
from gtnrec.kernels.cpu.compiling import kernel
from gtnrec.kernels.cpu.links import add_product, clear_product, product_work
from gtnrec.kernels.cpu.parallel import parallel_for


def path_support(by_item: Rows, by_user: Rows, gain: ndarray) -> ndarray:
    """For each entry of `by_item`, the sum and the sum of roots of what the user's other items j contribute.

    A contribution is `gain[j] * (by_item @ by_user)[item, j]`, less the path through that entry itself.
    """
    out = np.empty((len(by_item.column), 2), np.float32)
    parallel_for(_path_support, product_work(by_item, by_user), by_item, by_user, gain, out)
    return out


@kernel
def _path_support(by_item: Rows, by_user: Rows, gain: ndarray, out: ndarray, first: int, end: int) -> None:
    line = np.zeros(len(gain), np.float32)
    for item in range(first, end):
        add_product(by_item, item, by_user, line)
        line[item] = 0
        for edge in range(by_item.indptr[item], by_item.indptr[item + 1]):
            user, own = by_item.column[edge], by_item.value[edge] * np.float32(1 + 1e-5)  # above rounding
            total = roots = np.float32(0)
            for entry in range(np.uint64(by_user.indptr[user]), np.uint64(by_user.indptr[user + 1])):
                other, weight = np.uint32(by_user.column[entry]), by_user.value[entry]
                part = gain[other] * max(line[other] - own * weight, np.float32(0))
                total += weight * part
                roots += weight * np.sqrt(part)
            out[edge, 0], out[edge, 1] = total, roots
        clear_product(by_item, item, by_user, line)
