"""Runs the mixed-model fits of a command, each on the solver that suits it."""
