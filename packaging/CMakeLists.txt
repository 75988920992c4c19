# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# What is installed beside the hawser program.

set(describe ${PROJECT_SOURCE_DIR}/scripts/describe)
add_custom_command(OUTPUT hawser.1 hawser.bash
    COMMAND ${describe} $<TARGET_FILE:hawser> hawser.1 hawser.bash
    DEPENDS hawser ${describe} VERBATIM)
add_custom_target(manual ALL DEPENDS hawser.1 hawser.bash)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/hawser.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/hawser.bash RENAME hawser
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

install(DIRECTORY ${PROJECT_SOURCE_DIR}/examples DESTINATION ${CMAKE_INSTALL_DATADIR}/hawser
        USE_SOURCE_PERMISSIONS)

if(NOT HAWSER_INSTALL_SUITES)
    return()
endif()

install(PROGRAMS hawser-test DESTINATION bin)
install(FILES hawser-test.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

# The part of the checkout that the guest suites need. The runner knows a GoogleTest suite by its
# CMakeLists.txt, and builds the modules itself, for each guest's kernel and with fault points.
set(from ${PROJECT_SOURCE_DIR})
set(tree share/hawser)
install(FILES ${from}/Kbuild ${from}/setup.cfg DESTINATION ${tree})
install(FILES ${from}/docs/deviations.md DESTINATION ${tree}/docs)
install(DIRECTORY ${from}/kmod DESTINATION ${tree}
        FILES_MATCHING REGEX "(\\.(c|h|mk|awk|sh|txt)|/Kbuild)$" PATTERN *.mod.c EXCLUDE)
install(DIRECTORY ${from}/scripts DESTINATION ${tree} USE_SOURCE_PERMISSIONS
        REGEX "/(__pycache__|scripts/(coverage|deb-packages.txt|describe|lint|matrix.*))$" EXCLUDE)
install(DIRECTORY ${from}/tests DESTINATION ${tree} USE_SOURCE_PERMISSIONS
        REGEX "(\\.(cpp|h)|/__pycache__|/tests/(host|own_guest/package|support))$" EXCLUDE)
