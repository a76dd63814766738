"""The numba core: lanes, random numbers, the compile cache and threads."""
