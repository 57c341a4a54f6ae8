from numpy.random import BitGenerator

from genopred.bayes.chain import State
from genopred.bayes.problem import Problem
from genopred.bayes.settings import Settings

class Chain:
    def __init__(
        self,
        problem: Problem,
        settings: Settings,
        state: State,
        bit_generator: BitGenerator,
        path: int,
    ) -> None: ...
    def advance(self, iterations: int) -> None: ...
