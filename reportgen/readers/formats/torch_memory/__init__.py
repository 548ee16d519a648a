"""Snapshots of PyTorch's CUDA allocator, as a pickle or as JSON."""

from reportgen.readers.formats.torch_memory.reader import read

__all__ = ["read"]
