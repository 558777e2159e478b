# Writes the R fixtures beside it: Rscript write.R
library(mcmc)
library(MCMCpack)
set.seed(1)

# Each parameter's mean tells which it is.
lud <- function(x) -sum((x - c(10, 20))^2) / 2
run <- function(...) metrop(lud, c(10, 20), 50, ...)

first <- run()
saveRDS(first, "metrop.rds")
saveRDS(list(first, run()), "metrop-list.rds")
saveRDS(list(one = first, two = run()), "metrop-named-list.rds")
saveRDS(run(debug = TRUE, nspac = 3), "metrop-debug.rds")
saveRDS(metrop(lud, c(b = 10, a = 20), 50), "metrop-named.rds")
saveRDS(metrop(function(x) -(x - 10)^2 / 2, 10, 50), "metrop-scalar.rds")
saveRDS(run(blen = 5), "metrop-batch-means.rds")
saveRDS(run(outfun = function(x) c(x, x^2)), "metrop-outfun.rds")
saveRDS(run(outfun = c(2, 1)), "metrop-outfun-index.rds")
saveRDS(morph.metrop(lud, c(10, 20), 50, morph = morph(b = 1, center = c(10, 20)), scale = 0.3),
        "metrop-morph.rds")
saveRDS(temper(function(s) lud(s[-1]) / s[1], c(1, 10, 20), matrix(c(FALSE, TRUE, TRUE, FALSE), 2), 50),
        "temper.rds")

# R compiles these as they run, and saves the code and its environment with the draws.
nested <- function(x) sum(sapply(1:2, function(i) -(x[i] - 10 * i)^2 / 2))
factory <- function(centre, unused) function(x) -sum((x - centre)^2) / 2
saveRDS(metrop(nested, c(10, 20), 50), "metrop-nested.rds", compress = "xz")
saveRDS(metrop(factory(c(10, 20), lud(0)), c(10, 20), 50), "metrop-factory.rds", compress = "bzip2")
saveRDS(metrop(first), "metrop-version-2.rds", version = 2, compress = FALSE)
saveRDS(list(run = first, data = 1:50), "metrop-beside-data.rds")
saveRDS(list(first, run(outfun = exp)), "metrop-mixed.rds")

rows <- data.frame(x = -10:10)
rows$y <- 10 + 20 * rows$x + rnorm(21)
fit <- MCMCregress(y ~ x, rows, mcmc = 50)
saveRDS(fit, "mcmcpack.rds")
write.csv(fit, "mcmcpack.csv")
