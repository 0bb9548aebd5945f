"""Runs the networks in 16-bit integers, and only on the cells that matter.

Integer sums are exact, so the order of the work and the processor's instructions cannot change them.
"""
