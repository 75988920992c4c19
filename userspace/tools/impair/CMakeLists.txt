# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
hawser_tool(impair hawser_inspect)
