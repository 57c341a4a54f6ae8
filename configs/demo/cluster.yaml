# Five random folds of the genotyped animals.
method: [random]
k: 5
ids: demo/herd.fam
out: demo/folds
