import gc

import numpy as np

from nearword.core.array_list import array_at, array_list
from nearword.core.jit import kernel


@kernel
def copied(listed, number):
    return array_at(listed, number).copy()


def test_an_array_list_gives_back_its_arrays_after_their_owners_have_gone():
    def arrays():
        return [np.arange(10**6, dtype=np.uint16), np.empty(0), np.arange(12).reshape(3, 4)[:, ::2]]

    listed = array_list(arrays(), np.uint32)
    gc.collect()
    for number, array in enumerate(arrays()):
        assert copied(listed, number).tolist() == array.ravel().tolist()
