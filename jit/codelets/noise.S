// Every density of noise.

#include "noise.h"

.irp density, Uniform, Normal, Laplace, Logistic, LogitNormal
  NOISE Noise___\density, \density
.endr
NOISE BernoulliNoise, Bernoulli
