"""Simulated herds."""
