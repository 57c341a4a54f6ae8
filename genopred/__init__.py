"""Genomic prediction for livestock."""

__version__ = "0.1.0"
