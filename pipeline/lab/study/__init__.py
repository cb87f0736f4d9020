"""The comparisons of both papers on any labelled recordings.

Where the papers are silent, we chose as follows:

- EMD and EEMD give their first four IMFs, and EEMD has CEEMDAN's trials, noise and sifts.
- The VMD paper counts 15 indicators and lists 16, and we rank all 16. Shannon entropy and the mode use 64 equal bins.
- Denoising uses `sym8` at 5 levels, with the noise estimated from the median of the finest details.
- DPC and K-means make one cluster for each class, named after its commonest label. K-means takes the best of 10 starts.
- BPNN is the perceptron of `vmd-mlp` with 3 hidden units.
- GRNN and PNN have Gaussian kernels, with the best of 9 widths by leave-one-out.
"""
