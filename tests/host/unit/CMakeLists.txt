# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Tests of the harness that need no kernel module, and so run on the host.
find_package(nlohmann_json REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(unit_test ${sources})
target_link_libraries(unit_test PRIVATE hawser_stress hawser_bench GTest::gtest_main
                                        nlohmann_json::nlohmann_json)
add_test(NAME unit_test COMMAND unit_test)
