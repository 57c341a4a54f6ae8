# genopred simulate configs/trend-trait.yaml --genotypes herd --pedigree herd.pedigree.tsv
#
# A trait with a genetic trend on given genotypes, for studies of metafounders. Give --no-trend
# for one without. Founders and their offspring keep their records and lose their genotypes.

qtl: 1000
h2: 0.25
variance: 4 # a genetic variance of 1 among the founders
trend: true
time_column: generation
mask_founders: true
phenotyped: females-and-sires
