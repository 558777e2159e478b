# JAGS and MCMCpack on one example. Usage: Rscript peers.R EXAMPLE DATA_FOLDER DRAWS OUT_FOLDER
# Writes each peer's draws (chain, draw, parameter) as raw doubles, and prints its CPU seconds.
suppressMessages({ library(rjags); library(MCMCpack) })
arguments <- commandArgs(TRUE)
example <- arguments[1]; draws <- as.integer(arguments[3])
column <- function(file, name) read.csv(file.path(arguments[2], file))[[name]]

record <- function(peer, run) {
  seconds <- sum(system.time(capture.output(chains <- run()))[1:2])
  writeBin(unlist(lapply(chains, function(chain) c(t(as.matrix(chain))))), file.path(arguments[4], peer))
  cat(peer, seconds, "\n", sep = "\t")
}
jags <- function(peer, text, data, monitor, inits = NULL) {
  model <- jags.model(textConnection(text), data, inits, n.chains = 4, n.adapt = 0, quiet = TRUE)
  record(peer, function() {
    update(model, 1000, progress.bar = "none")
    found <- jags.samples(model, monitor, draws, progress.bar = "none")
    lapply(1:4, function(chain) sapply(found, function(node) node[1, , chain]))
  })
}
four <- function(one) function() lapply(1:4, one)
walk <- function(density, start, tune, natural) record("MCMCpack", four(function(seed) {
  natural(MCMCmetrop1R(density, start, burnin = 500, mcmc = draws, tune = tune, seed = seed))
}))

if (example == "new-haven") {
  y <- column("new_haven.csv", "temperature")
  priors <- "mu ~ dnorm(50, 0.01); tau ~ dgamma(0.01, 0.01); sigma2 <- 1 / tau"
  jags("JAGS", paste("model { for (i in 1:60) { y[i] ~ dnorm(mu, tau) }", priors, "}"),
       list(y = y), c("mu", "sigma2"))
  jags("JAGS, sufficient statistics",
       paste("model { m ~ dnorm(mu, 60 * tau); s ~ dgamma(29.5, tau / 2);", priors, "}"),
       list(m = mean(y), s = 59 * var(y)), c("mu", "sigma2"))
  record("MCMCpack", four(function(seed) {
    MCMCregress(y ~ 1, b0 = 50, B0 = 0.01, c0 = 0.02, d0 = 0.02, mcmc = draws, seed = seed)
  }))
} else if (example == "airline-fatalities") {
  y <- column("airline_accidents.csv", "accidents")
  prior <- "mu ~ dgamma(0.01, 0.01) }"
  jags("JAGS", paste("model { for (i in 1:26) { y[i] ~ dpois(mu) }", prior), list(y = y), "mu")
  jags("JAGS, sufficient statistics", paste("model { y ~ dpois(26 * mu);", prior), list(y = sum(y)), "mu")
  walk(function(u) 634.01 * u - 26.01 * exp(u), 3, 2.4, exp)
} else if (example == "airline-trend") {
  y <- column("airline_accidents.csv", "accidents")[1:10]; t <- 0:9 - 4.5
  jags("JAGS", "model { for (i in 1:10) { y[i] ~ dpois(middle + beta * t[i]) }
       middle ~ dunif(0, 100); beta ~ dunif(-10, 10); alpha <- middle - 4.5 * beta }",
       list(y = y, t = t), c("alpha", "beta"), list(middle = 24, beta = 0))
  walk(function(p) { r <- p[1] + p[2] * 0:9; if (min(r) > 0) sum(y * log(r) - r) else -Inf },
       c(28, -1), 1.7, identity)
} else {
  y <- column("gamma_sample.csv", "x"); total <- sum(y); logs <- sum(log(y))
  jags("JAGS", "model { for (i in 1:30) { y[i] ~ dgamma(shape, 1 / scale) }
       shape ~ dgamma(0.1, 0.1); scale ~ dgamma(0.1, 0.1) }", list(y = y), c("shape", "scale"))
  walk(function(u) {
    p <- exp(u)
    (p[1] - 1) * logs - total / p[2] - 30 * (p[1] * u[2] + lgamma(p[1])) + 0.1 * sum(u - p)
  }, c(0, 1), 1.7, exp)
}
