# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# An exhaustive search over ib_cm's state table and its memory of answers.
set(kmod ${PROJECT_SOURCE_DIR}/kmod)
add_executable(search_test search.cpp search_test.cpp world.cpp ${kmod}/ib_cm/proto/fsm.c)
target_include_directories(search_test SYSTEM PRIVATE ${kmod})
target_compile_options(search_test PRIVATE -O2)
target_link_libraries(search_test PRIVATE fmt::fmt GTest::gtest_main)
add_test(NAME search_test COMMAND search_test)
