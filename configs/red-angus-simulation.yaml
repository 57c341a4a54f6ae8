# genopred simulate configs/red-angus-simulation.yaml
#
# The simulated beef herd of "The impact of clustering methods for cross-validation, choice of
# phenotypes, and genotyping strategies on the accuracy of genomic predictions": 32,100 animals,
# 5,000 of them genotyped at random. Give --genotyping top for its other strategy, and
# --truncate-at 11 (to 14) for its forward validation.

chromosomes: 29
chromosome_length: 87
snps: 49996 # 1,724 on each chromosome
qtl: 841 # 29 on each
ne: 70

h2: 0.4
qtl_shape: 0.4 # the paper does not say; this is the default of its simulator, Geno-Diver

sires: 100
dams: 2000
generations: 15
selected_generations: 10
sire_replacement: 0.4
dam_replacement: 0.2
max_parities: 12
max_relationship: 0.125

genotyped: 5000
genotype_from: 6
genotyping: random
