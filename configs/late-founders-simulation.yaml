# genopred simulate configs/late-founders-simulation.yaml --out herd
#
# A selected population whose pedigree founders enter over many years, every animal genotyped.
# configs/trend-trait.yaml puts a trait on it, and hides the founders' genotypes.

animals: 27806
sires: 60
generations: 20
selected_generations: 20
late_founders: 0.06

snps: 40859
panel_maf: 0.02
