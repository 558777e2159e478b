// A straight line through New Haven's yearly temperatures.
data {
  int<lower=1> N;
  vector[N] decade;
  vector[N] temperature;
}
parameters {
  real level;
  real trend;
  real<lower=0> sigma;  // no statement gives it a prior, so it has a flat one
}
model {
  level ~ normal(50, 10);
  trend ~ normal(0, 1);
  temperature ~ normal(level + trend * decade, sigma);
}
