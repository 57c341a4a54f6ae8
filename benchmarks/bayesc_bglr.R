# BGLR's Bayes C with genopred's priors: PREFIX PI ITERATIONS BURN_IN VAR_GENETIC VAR_RESIDUAL OUT
suppressMessages(library(BGLR))
arguments <- commandArgs(TRUE)
prefix <- arguments[1]
numbers <- as.numeric(arguments[2:6])
pi_zero <- numbers[1]

ids <- read.table(paste0(prefix, ".fam"), colClasses = "character")[[2]]
n_snps <- length(readLines(paste0(prefix, ".bim")))
bed <- file(paste0(prefix, ".bed"), "rb")
invisible(readBin(bed, "raw", 3))
of_byte <- sapply(0:255, function(byte) c(2, NA, 1, 0)[byte %/% 4^(0:3) %% 4 + 1])
X <- matrix(0, length(ids), n_snps)
sum_2pq <- 0
for (snp in seq_len(n_snps)) {
  x <- of_byte[, as.integer(readBin(bed, "raw", ceiling(length(ids) / 4))) + 1][seq_along(ids)]
  X[, snp] <- x - mean(x)
  sum_2pq <- sum_2pq + mean(x) * (1 - mean(x) / 2)
}
records <- read.delim(paste0(prefix, ".phenotypes.tsv"), colClasses = c(id = "character"))

markers <- list(X = X, model = "BRR", df0 = 4, S0 = 2 * numbers[4] / ((1 - pi_zero) * sum_2pq))
if (pi_zero > 0) markers[c("model", "probIn", "counts")] <- list("BayesC", 1 - pi_zero, 1e10)
rm(X)
set.seed(1)
log <- capture.output(type = "message", fit <- BGLR(
  y = records$y[match(ids, records$id)], ETA = list(markers), nIter = numbers[2],
  burnIn = numbers[3], thin = 1, df0 = 10, S0 = 8 * numbers[5], saveAt = tempfile()
))
# BGLR times each iteration itself, which leaves out its start-up.
seconds <- as.numeric(sub(".*Time/Iter=", "", grep("Time/Iter=", log, value = TRUE)))
writeLines(format(c(median(seconds), fit$yHat - mean(fit$yHat)), digits = 10), arguments[7])
