# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
add_executable(inspect_unit_test inspect_test.cpp)
target_link_libraries(inspect_unit_test PRIVATE hawser_inspect GTest::gtest_main)
add_test(NAME inspect_unit_test COMMAND inspect_unit_test)
