parameters { real<lower=0> sigma; vector[2] b; matrix[2,3] m; }
model { sigma ~ lognormal(0, 0.3); b ~ multi_normal([1,-1]', [[1,0.8],[0.8,1]]);
 for (i in 1:2) for (j in 1:3) m[i,j] ~ normal(10*i+j, 0.5); }
