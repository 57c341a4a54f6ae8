"""The mixed-model engine without any dense matrix: conjugate gradients on packed genotypes."""
