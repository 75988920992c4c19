# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A channel for each side."""

from pysupport.channels import clients, servers  # noqa: F401
