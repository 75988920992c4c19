# A program of its own, since its tests change the layout that all of a run shares.
add_executable(ranks_test group_test.cpp layout_test.cpp)
target_link_libraries(ranks_test PRIVATE hawser_stress GTest::gtest_main)
add_test(NAME ranks_test COMMAND ranks_test)
