"""The jit decorators, and the primitives that kernels in other files may call."""
