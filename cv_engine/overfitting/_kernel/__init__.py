"""The inner loops of CSCV and of its simulations, written for speed. Tests hold them to plain loops."""
