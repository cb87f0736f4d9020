"""Windows in, results out: kernels, methods, training, the quality gate and the worker."""
