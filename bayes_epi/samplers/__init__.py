"""One file a sampler. Each hand-written one has `sample(target, draws=, chains=, seed=)`."""
