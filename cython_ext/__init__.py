"""Compiled kernels, installed as `genopred.kernels`. None holds the GIL while it works."""
