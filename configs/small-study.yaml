# genopred study configs/small-study.yaml
#
# Two responses and two fold schemes on two simulated herds, in a few seconds.

out: results/small
simulate: {animals: 1500, sires: 10, genotyped: 600, genotype_from: 2, snps: 5000, qtl: 200}
replicates: 2

responses: [phenotype, debv]
blup: {var_genetic: 0.4, var_residual: 0.6}
deregress: {h2: 0.4}

cluster: {method: [kmeans, random], k: 3}
models:
  gblup: {}
whole: false
