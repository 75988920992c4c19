# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

add_library(hawser_test_support STATIC deviations.cpp guest_test.cpp main.cpp softib.cpp
    softib_habits.cpp softib_verbs.cpp)
target_include_directories(hawser_test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(hawser_test_support PUBLIC hawser_lib GTest::gtest)

# Installed suites have no checkout. They start in a folder that is laid out like one.
set(deviations docs/deviations.md)
if(NOT HAWSER_INSTALL_SUITES)
    cmake_path(ABSOLUTE_PATH deviations BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
endif()
target_compile_definitions(hawser_test_support PRIVATE HAWSER_DEVIATIONS_FILE="${deviations}")

# Driving raw rdma_ucm ids.
add_library(ucm_steps STATIC padding.cpp quiet.cpp steps.cpp)
target_link_libraries(ucm_steps PUBLIC hawser_lib)
target_include_directories(ucm_steps PUBLIC ${PROJECT_SOURCE_DIR}/tests)

# Driving ids inside the kernel, through hawser_consumer.
add_library(kernel_consumer STATIC consumer.cpp consumer_calls.cpp)
target_link_libraries(kernel_consumer PUBLIC hawser_test_support)
target_include_directories(kernel_consumer PUBLIC ${PROJECT_SOURCE_DIR}/kmod/testing)

# The fixture with a scripted peer.
add_library(peer_dialogue STATIC dialogue.cpp)
target_link_libraries(peer_dialogue PUBLIC hawser_test_support ucm_steps)
target_include_directories(peer_dialogue PUBLIC ${PROJECT_SOURCE_DIR}/kmod/include)

add_library(hold_connect MODULE hold_connect.cpp)
set_target_properties(hold_connect PROPERTIES
    PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
if(HAWSER_INSTALL_SUITES)
    install(TARGETS hold_connect DESTINATION ${HAWSER_SUITE_PROGRAMS})
endif()

# A GoogleTest program that runs in a guest. CTest does not know it, as CTest runs on the host.
function(hawser_guest_test name)
    add_executable(${name} ${ARGN})
    target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests/guest)
    target_link_libraries(${name} PRIVATE hawser_test_support)
    if(HAWSER_INSTALL_SUITES)
        install(TARGETS ${name} DESTINATION ${HAWSER_SUITE_PROGRAMS})
    endif()
endfunction()
