# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

# What is installed is optimised even with no build type.
if(NOT CMAKE_BUILD_TYPE)
    add_compile_options(-O1)
endif()

file(GLOB_RECURSE lib_sources CONFIGURE_DEPENDS lib/*.cpp)
add_library(hawser_lib STATIC ${lib_sources})
target_include_directories(hawser_lib PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(hawser_lib PUBLIC PkgConfig::SYSTEM_LIBS fmt::fmt Threads::Threads)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
add_executable(hawser ${cli_sources})
target_compile_definitions(hawser PRIVATE HAWSER_VERSION="${PROJECT_VERSION}")
target_link_libraries(hawser PRIVATE CLI11::CLI11)
install(TARGETS hawser)

# Makes the library hawser_<name> of a folder of tools/. The unit tests link these too.
function(hawser_tool name)
    file(GLOB sources CONFIGURE_DEPENDS *.cpp)
    add_library(hawser_${name} STATIC ${sources})
    target_link_libraries(hawser_${name} PUBLIC hawser_lib ${ARGN}
                          PRIVATE nlohmann_json::nlohmann_json)
    target_link_libraries(hawser PRIVATE hawser_${name})
endfunction()

file(GLOB tools CONFIGURE_DEPENDS tools/*/CMakeLists.txt)
foreach(tool IN LISTS tools)
    cmake_path(GET tool PARENT_PATH directory)
    add_subdirectory(${directory})
endforeach()
