# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# The user-space harness and its tests. Kbuild, beside this file, builds the modules.
cmake_minimum_required(VERSION 3.25)
project(hawser VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
add_compile_options(-Wall -Wextra)

# Most of the compiler's and clang-tidy's time goes on the same library headers in every file. So a
# target's files are compiled as one, and their file-local names have to differ.
option(CMAKE_UNITY_BUILD "Compile the files of each target together" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
pkg_check_modules(SYSTEM_LIBS REQUIRED IMPORTED_TARGET librdmacm libibverbs libmnl)

include(GNUInstallDirs)
option(HAWSER_INSTALL_SUITES "Install the guest suites too, and leave out the host's tests" OFF)
set(HAWSER_SUITE_PROGRAMS libexec/hawser) # packaging/hawser-test knows this

add_subdirectory(userspace)
add_subdirectory(packaging)

option(BUILD_TESTING "Build the tests" ON)
if(BUILD_TESTING OR HAWSER_INSTALL_SUITES)
    find_package(GTest REQUIRED)
    enable_testing()

    # A checkout's tests are not optimised, which keeps them quick to compile.
    if(HAWSER_INSTALL_SUITES AND NOT CMAKE_BUILD_TYPE)
        add_compile_options(-O1)
    endif()

    add_subdirectory(tests/support)
    file(GLOB suites CONFIGURE_DEPENDS tests/guest/*/CMakeLists.txt)
    if(NOT HAWSER_INSTALL_SUITES)
        file(GLOB on_host CONFIGURE_DEPENDS
             tests/host/*/CMakeLists.txt tests/host/unit/*/CMakeLists.txt)
        list(APPEND suites ${on_host})
    endif()
    foreach(suite IN LISTS suites)
        cmake_path(GET suite PARENT_PATH directory)
        add_subdirectory(${directory})
    endforeach()
endif()
