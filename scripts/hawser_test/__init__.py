# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The test driver behind scripts/run-tests."""
