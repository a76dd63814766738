"""The numba core: SIMD, string tables, random numbers, the compile cache and threads."""
