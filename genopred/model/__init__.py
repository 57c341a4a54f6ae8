"""What every fit shares: records, the fixed design, and the plan of traits and folds."""
