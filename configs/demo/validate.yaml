# Held-out predictions against the records, which are first adjusted for sex.
predictions: [demo/crossvalidation.cv.tsv]
phenotypes: demo/herd.phenotypes.tsv
trait: [gain]
fixed: [sex]
method: [correlation]
out: demo/accuracy
