# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
hawser_tool(group)

# Only the relay is linked with MPI, so hawser itself starts without the library.
option(HAWSER_MPI "Build the relay for --mpi, if Open MPI is installed" ON)
if(HAWSER_MPI)
    pkg_check_modules(OMPI IMPORTED_TARGET ompi-c)
endif()
if(HAWSER_MPI AND OMPI_FOUND)
    add_executable(hawser-mpi relay/main.cpp)
    target_compile_definitions(hawser-mpi PRIVATE OMPI_SKIP_MPICXX)
    target_link_libraries(hawser-mpi PRIVATE hawser_group PkgConfig::OMPI)
    add_dependencies(hawser hawser-mpi)
    install(TARGETS hawser-mpi DESTINATION libexec/hawser)
endif()
