# The steps of `genopred cluster --method all` in R: Rscript cluster.R A G K STARTS OUT
arguments <- commandArgs(trailingOnly = TRUE)
k <- as.integer(arguments[3])
ids <- readLines(paste0(arguments[1], ".ids"))
n <- length(ids)

done <- function(...) {
  time <- proc.time()
  cat(sprintf("%.1f s, %.1f s of CPU:", time[3], time[1] + time[2]), ..., "\n")
  flush(stdout())
}

read_npy <- function(prefix) {
  file <- file(paste0(prefix, ".npy"), "rb")
  on.exit(close(file))
  readBin(file, "raw", 8)
  readBin(file, "raw", readBin(file, "integer", size = 2))
  matrix(readBin(file, "double", n * n), n)
}

# Rounding makes the ties of full sibs exact, so that they stay in input order.
split_by <- function(pca) {
  loading <- pca$loadings[, 1]
  loading <- loading / loading[which.max(abs(loading))]
  pmin((rank(round(loading, 9), ties.method = "first") - 1) %/% (n %/% k), k - 1) + 1
}

set.seed(1)
folds <- data.frame(id = ids)
distances <- 1 - cov2cor(read_npy(arguments[1]))
means <- kmeans(distances, k, iter.max = 100, nstart = as.integer(arguments[4]))
folds$kmeans <- means$cluster
done("kmeans, sum of squares", format(means$tot.withinss, digits = 12))
medoids <- cluster::pam(as.dist(distances), k)
folds$kmedoids <- medoids$clustering
total <- sum(apply(distances[medoids$id.med, ], 2, min))
done("pam, medoids", ids[medoids$id.med], "total", format(total, digits = 12))
rm(distances)
ridge <- diag(1e-8, n) # princomp refuses a singular G; a ridge moves no eigenvector
for (source in 1:2) {
  correlations <- cov2cor(read_npy(arguments[source]))
  name <- c("pcn", "pcg")[source]
  folds[[paste0(name, "-cov")]] <- split_by(princomp(covmat = correlations + ridge))
  done(name, "cov")
  folds[[paste0(name, "-data")]] <- split_by(princomp(correlations, scores = FALSE))
  done(name, "data")
}
folds$random <- sample(rep_len(seq_len(k), n))
write.table(folds, arguments[5], sep = "\t", quote = FALSE, row.names = FALSE)
