# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
add_executable(results_test store_test.cpp)
target_include_directories(results_test PRIVATE ..)
target_link_libraries(results_test PRIVATE hawser_stress hawser_bench GTest::gtest_main)
add_test(NAME results_test COMMAND results_test)
add_test(NAME report_command COMMAND /usr/bin/python3 -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR})
set_property(TEST report_command PROPERTY ENVIRONMENT HAWSER=$<TARGET_FILE:hawser>)
