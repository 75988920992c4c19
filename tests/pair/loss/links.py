# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The poor links, as settings of netem on what each guest sends."""

CONNECTS_PER_GUEST = 500

# The limit is so high that the queue itself drops nothing.
_REORDER = "limit 20000 delay 20ms 10ms reorder 25%"

LINKS = {
    "lossy": f"{_REORDER} loss 10%",
    "duplicating": f"{_REORDER} duplicate 25%",
    "both": f"{_REORDER} loss 10% duplicate 10%",
}

DEFAULT_LINKS = "both,lossy"

# Seconds for all connects, and again for all disconnects.
#
# A message and its answer both arrive with probability 0.81, and there are 16 tries. Suppose that
# a slow application wastes four of them: then one of 3,250 exchanges fails in 3250 * 0.19**12, or
# one in 130,000 runs. The limit only has to outlast those tries on a slow machine.
PATIENCE = 900
