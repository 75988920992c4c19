# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
add_executable(swap_unit_test doctor_test.cpp)
target_include_directories(swap_unit_test PRIVATE ..)
target_link_libraries(swap_unit_test PRIVATE hawser_swap GTest::gtest_main)
add_test(NAME swap_unit_test COMMAND swap_unit_test)
