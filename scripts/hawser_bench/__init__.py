# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The comparison of the two stacks behind scripts/bench."""
