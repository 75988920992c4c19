# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

# The harness usually runs under emulation, so it is optimised even with no build type. The tests
# are not, which keeps them quick to compile.
if(NOT CMAKE_BUILD_TYPE)
    add_compile_options(-O1)
endif()

file(GLOB_RECURSE lib_sources CONFIGURE_DEPENDS lib/*.cpp)
add_library(hawser_lib STATIC ${lib_sources})
target_include_directories(hawser_lib PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(hawser_lib PUBLIC PkgConfig::SYSTEM_LIBS fmt::fmt Threads::Threads)
