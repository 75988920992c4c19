# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
hawser_tool(swap hawser_inspect hawser_modules)
