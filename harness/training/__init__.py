"""Compiled gradient descent for many pairs of twins at once."""
