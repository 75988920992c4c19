# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
hawser_tool(stress hawser_group hawser_results hawser_unplug)
