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

file(GLOB stress_sources CONFIGURE_DEPENDS tools/stress/*.cpp)
find_package(nlohmann_json REQUIRED)
add_library(hawser_stress STATIC ${stress_sources})
target_link_libraries(hawser_stress PUBLIC hawser_lib PRIVATE nlohmann_json::nlohmann_json)

file(GLOB bench_sources CONFIGURE_DEPENDS tools/bench/*.cpp)
add_library(hawser_bench STATIC ${bench_sources})
target_link_libraries(hawser_bench PUBLIC hawser_lib PRIVATE nlohmann_json::nlohmann_json)

file(GLOB tool_sources CONFIGURE_DEPENDS tools/*.cpp)
find_package(CLI11 REQUIRED)
add_executable(hawser ${tool_sources})
target_compile_definitions(hawser PRIVATE HAWSER_VERSION="${PROJECT_VERSION}")
target_link_libraries(hawser PRIVATE hawser_stress hawser_bench CLI11::CLI11)
install(TARGETS hawser)

# These run once and are the slowest to optimise.
if(NOT CMAKE_BUILD_TYPE)
    set_source_files_properties(${tool_sources} tools/stress/report_json.cpp
                                tools/bench/report_json.cpp PROPERTIES COMPILE_OPTIONS -O0)
endif()
