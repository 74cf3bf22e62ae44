"""Simulated data: the demo study and the simulations of the paper."""
