"""Spectra, the choice of K, SCORE, its refinement and its stability."""
