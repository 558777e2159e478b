# Writes the Stan fixtures, once model.stan is compiled to ./m
./m sample num_samples=20 num_warmup=100 num_chains=2 random seed=1 output file=stan-sample.csv save_cmdstan_config=1
./m sample num_samples=20 num_warmup=50 save_warmup=1 thin=3 algorithm=hmc metric=dense_e random seed=1 output file=stan-warmup.csv
./m sample num_samples=20 num_warmup=0 adapt engaged=0 algorithm=hmc stepsize=1.1 random seed=1 output file=stan-divergent.csv save_cmdstan_config=1
./m variational output_samples=20 random seed=1 output file=stan-variational.csv save_cmdstan_config=1
./m pathfinder num_psis_draws=20 random seed=1 output file=stan-pathfinder.csv save_cmdstan_config=1
./m optimize jacobian=1 random seed=1 output file=stan-optimize.csv save_cmdstan_config=1
./m laplace mode=stan-optimize.csv draws=20 random seed=1 output file=stan-laplace.csv save_cmdstan_config=1
