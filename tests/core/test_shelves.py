import gc

import numpy as np

from nearword.core.jit import kernel
from nearword.core.shelves import shelve, take


@kernel
def copied(shelf, number):
    return take(shelf, number).copy()


def test_a_shelf_gives_back_its_arrays_after_their_owners_have_gone():
    def arrays():
        return [np.arange(10**6, dtype=np.uint16), np.empty(0), np.arange(12).reshape(3, 4)[:, ::2]]

    shelf = shelve(arrays(), np.uint32)
    gc.collect()
    for number, array in enumerate(arrays()):
        assert copied(shelf, number).tolist() == array.ravel().tolist()
