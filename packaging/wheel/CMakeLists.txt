# The wheel's native part: the program, laid out under the environment's prefix as any install is.
cmake_minimum_required(VERSION 4.4)
project(martsync_wheel LANGUAGES CXX)

set(MARTSYNC_BUILD "" CACHE PATH "A finished build to take the program from")
if(NOT MARTSYNC_BUILD)
  set(MARTSYNC_BUILD ${PROJECT_BINARY_DIR}/martsync)
  add_subdirectory(../.. ${MARTSYNC_BUILD} EXCLUDE_FROM_ALL)
  add_custom_target(program ALL DEPENDS martsync_cli)
endif()

install(CODE "set(build [[${MARTSYNC_BUILD}]])\nset(prefix [[${SKBUILD_DATA_DIR}]])")
install(SCRIPT bundle.cmake)
