"""Runs one chain, in steps between which it can be saved."""

import time
from typing import Any

import numpy as np

from genopred.core import parallel
from genopred.core.arrays import Advance
from genopred.inference.checkpoints import Checkpoint
from genopred.inference.mcmc.blocks import chain_blocks
from genopred.inference.mcmc.problem import Problem
from genopred.inference.mcmc.settings import ChainSettings
from genopred.inference.mcmc.state import State, first_state, saved_state
from genopred.kernels.bayes import Chain

_STEP_SECONDS = 0.2


def run_chain(
    problem: Problem,
    settings: ChainSettings,
    chain: int,
    checkpoint: Checkpoint | None,
    advance: Advance,
) -> State:
    """The last state of chain number `chain`, run from its start or from its checkpoint."""
    fingerprint = problem.fingerprint(settings)
    saved = checkpoint.load(fingerprint) if checkpoint else None
    state = (
        saved_state(saved, problem, settings) if saved else first_state(problem, settings, chain)
    )
    generator = np.random.SFC64(0)
    position: Any = {**generator.state, "state": {"state": state.random}}
    generator.state = position
    blocks = chain_blocks(problem, settings, state, generator)
    sampler = Chain(blocks, state.iteration, settings.burn_in, settings.thin)

    def save() -> None:
        if checkpoint:
            arrays = vars(state) | {"random": generator.state["state"]["state"]}
            checkpoint.save(fingerprint, arrays)

    advance(-int(state.iteration[0]))
    step, last_save = 1, time.monotonic()
    try:
        while left := settings.iterations - int(state.iteration[0]):
            parallel.check_cancelled()
            start, step = time.monotonic(), min(step, left)
            sampler.advance(step)
            advance(step)
            now = time.monotonic()
            step = max(1, min(4 * step, int(step * _STEP_SECONDS / max(now - start, 1e-6))))
            if checkpoint and now - last_save >= checkpoint.seconds_between_saves:
                save()
                last_save = time.monotonic()
    finally:  # an interrupted chain goes on from here, and a finished one is not run again
        save()
    return state
