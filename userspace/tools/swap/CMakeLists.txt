# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
hawser_tool(swap)
# Nearly all of a swap's time goes on the programs that it runs.
target_compile_options(hawser_swap PRIVATE $<$<CONFIG:>:-O0>)
