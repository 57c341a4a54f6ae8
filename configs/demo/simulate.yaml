# A herd of 3,000 animals in five generations, of which 2,000 are genotyped.
animals: 3000
sires: 25
generations: 5
genotyped: 2000
snps: 10000
qtl: 200
trait: [gain]
h2: [0.4]
sex_effect: 0.5
out: demo/herd
