# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The guest runner behind scripts/vm."""
