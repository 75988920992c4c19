# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
hawser_tool(bench hawser_group hawser_swap hawser_report hawser_results)
