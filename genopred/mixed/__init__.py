"""The mixed-model engine: models, relationships, solvers and REML."""
