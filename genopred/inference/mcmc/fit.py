"""The sampler for every task of a run, with all their chains side by side."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from genopred.core import parallel
from genopred.core.arrays import Advance, no_progress
from genopred.core.machine import announce_memory, available_memory, memory_in_use, require_memory
from genopred.inference.checkpoints import Checkpoint
from genopred.inference.mcmc.chain import run_chain
from genopred.inference.mcmc.panel import SamplerGenotypes
from genopred.inference.mcmc.polygenic import PanelPedigree
from genopred.inference.mcmc.posterior import Posterior, summarise
from genopred.inference.mcmc.priors import Priors
from genopred.inference.mcmc.problem import Problem
from genopred.inference.mcmc.settings import ChainSettings
from genopred.inference.mcmc.state import State
from genopred.inference.mcmc.task_model import task_problem, with_permanent
from genopred.inference.mcmc.training import COPY_BELOW_SHARE, choose_span, n_correlations
from genopred.kernels.bayes import MOST_TRAITS
from genopred.model.specification import Specification
from genopred.model.tasks import Task

_PILOT = ChainSettings(iterations=2_000, burn_in=500)


def _with_estimated_means(problem: Problem, settings: ChainSettings) -> Problem:
    """The problem with each prior mean that was to be learnt taken from a short chain."""
    pilot = replace(_PILOT, pi=settings.pi, seed=settings.seed)
    means = run_chain(problem, pilot, 0, None, no_progress).parameter_draws.mean(axis=0)
    variances = {
        name: prior.with_estimate(problem.parameter(name, means)) if prior.is_learnt else prior
        for name, prior in problem.variances.items()
    }
    return replace(problem, variances=variances)


class _Fit:
    """The chains of one task. The first to start lays out the problem; the last sums them up."""

    def __init__(self, task: Task, make: Callable[[], Problem], settings: ChainSettings) -> None:
        self.task, self._make, self._settings = task, make, settings
        self._problem: Problem | None = None
        self._states: dict[int, State] = {}
        self._lock = threading.Lock()

    def _lay_out(self) -> Problem:
        problem = self._make()
        lacks_means = any(prior.is_learnt for prior in problem.variances.values())
        if self._settings.fix_variances and lacks_means:
            return _with_estimated_means(problem, self._settings)
        return problem

    def run(self, chain: int, checkpoint: Checkpoint | None, advance: Advance) -> list[Posterior]:
        """Run one chain. The last to end returns each trait's posterior from them all."""
        settings = self._settings
        with self._lock:
            problem = self._problem = self._problem or self._lay_out()
        state = run_chain(problem, settings, chain, checkpoint, advance)
        with self._lock:
            self._states[chain] = state
            if len(self._states) < settings.chains:
                return []
        self._problem = None
        states = [self._states.pop(number) for number in range(settings.chains)]
        return summarise(problem, settings, states)


def _chains_that_fit(
    panel: SamplerGenotypes, tasks: Sequence[Task], settings: ChainSettings
) -> int:
    """How many chains the job's memory can hold at once."""
    n_snps, n_traits = panel.genotypes.n_snps, len(tasks[0].traits)
    shares = [(task.counts(trait) > 0).mean() for task in tasks for trait in task.traits]
    copied = max((share for share in shares if share < COPY_BELOW_SHARE), default=0)
    crossed = n_correlations(n_snps, choose_span(panel, settings.pi, settings.iterations))
    of_a_trait = copied * panel.genotypes.packed.nbytes + 2 * crossed
    of_a_trait += 300 * (n_snps + len(panel.ids))
    each = (
        n_traits * of_a_trait
        + (200 * n_traits**2 + 24 * 2 ** min(n_traits, MOST_TRAITS)) * settings.samples
    )
    require_memory(each, "this run of bayesc")
    count = max(1, int(0.8 * (available_memory() - memory_in_use()) / each))
    announce_memory(each * min(count, parallel.threads(), len(tasks) * settings.chains), "sampling")
    return count


def fit_bayes_c(
    panel: SamplerGenotypes,
    specification: Specification,
    tasks: Sequence[Task],
    settings: ChainSettings,
    priors: Mapping[str, Priors],
    *,
    permanent: bool | None = None,
    pedigree: PanelPedigree | None = None,
    checkpoint_for: Callable[[Task, int], Checkpoint] | None = None,
    advance: Advance = no_progress,
) -> list[Posterior]:
    """A posterior for each trait of each task, which depends on that task and the seed alone.

    The specification's genetic term is the SNP effects of `panel`, and `pedigree` serves any
    polygenic one. `priors` are by trait. Unless `permanent` settles it, a task with repeated
    records gains a permanent environment.
    """

    def run(job: tuple[_Fit, int]) -> list[Posterior]:
        fit, chain = job
        return fit.run(chain, checkpoint_for(fit.task, chain) if checkpoint_for else None, advance)

    fits = []
    for task in tasks:
        completed = with_permanent(specification, task, settings, priors, permanent)
        make = partial(task_problem, completed, task, panel, settings, priors, pedigree)
        fits.append(_Fit(task, make, settings))
    jobs = [(fit, chain) for fit in fits for chain in range(settings.chains)]
    at_most = _chains_that_fit(panel, tasks, settings)
    results = parallel.map_in_threads(run, jobs, uses_blas=True, at_most=at_most)
    return [posterior for of_a_chain in results for posterior in of_a_chain]
