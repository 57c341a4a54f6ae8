"""Dense and sparse factorisations."""
