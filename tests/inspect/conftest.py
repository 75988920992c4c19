# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The network suite's two channels."""

from network.conftest import clients, servers  # noqa: F401
