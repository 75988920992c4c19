# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
pkg_check_modules(KMOD REQUIRED IMPORTED_TARGET libkmod)
hawser_tool(modules)
target_link_libraries(hawser_modules PRIVATE PkgConfig::KMOD)
