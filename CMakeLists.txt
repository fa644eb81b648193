cmake_minimum_required(VERSION 4.4)
project(martsync VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "martsync needs GCC 16 or later")
endif()

option(MARTSYNC_JOINED "Compile each folder as one translation unit, which is much quicker" ON)
option(MARTSYNC_TESTS "Build the unit tests" OFF)

find_package(Threads REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(fmt REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(libmariadb REQUIRED IMPORTED_TARGET libmariadb)
pkg_check_modules(web REQUIRED IMPORTED_TARGET cpp-httplib libcurl)
pkg_check_modules(libpq REQUIRED IMPORTED_TARGET libpq)
pkg_check_modules(odbc REQUIRED IMPORTED_TARGET odbc)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(compression REQUIRED IMPORTED_TARGET zlib libzstd)

find_library(CCTZ_LIBRARY cctz REQUIRED)

# The script leaves the folder empty where the machine has a DuckDB that is new enough.
set(MARTSYNC_DUCKDB ${PROJECT_BINARY_DIR}/duckdb CACHE PATH "Where DuckDB is downloaded to")
execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/duckdb.sh ${MARTSYNC_DUCKDB}
  COMMAND_ERROR_IS_FATAL ANY)
find_library(DUCKDB_LIBRARY duckdb HINTS ${MARTSYNC_DUCKDB}/lib REQUIRED)
find_path(DUCKDB_INCLUDE duckdb.h HINTS ${MARTSYNC_DUCKDB}/include REQUIRED)
add_library(martsync_duckdb SHARED IMPORTED GLOBAL)
set_target_properties(martsync_duckdb PROPERTIES
  IMPORTED_LOCATION ${DUCKDB_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${DUCKDB_INCLUDE})

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -fno-semantic-interposition)
# GCC warns of unset values inside std::optional where there are none.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.cpp)
file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS src/cli/*.cpp)
list(REMOVE_ITEM library_sources ${cli_sources})

# Compiled once, for the command, the library and the unit tests.
add_library(martsync_objects OBJECT ${library_sources})
target_include_directories(martsync_objects PUBLIC include src)
target_compile_definitions(martsync_objects PRIVATE MARTSYNC_VERSION="${PROJECT_VERSION}")
target_link_libraries(martsync_objects PUBLIC
  martsync_duckdb ${CCTZ_LIBRARY} fmt::fmt nlohmann_json::nlohmann_json Threads::Threads
  PkgConfig::libpq PkgConfig::odbc PkgConfig::xxhash PkgConfig::compression PkgConfig::libmariadb
  PkgConfig::web SQLite3::SQLite3 OpenSSL::Crypto yaml-cpp)

file(GLOB web_files CONFIGURE_DEPENDS src/report/web/*)
add_custom_command(OUTPUT assets.cpp DEPENDS ${web_files} scripts/embed.cmake
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=assets.cpp -DFOLDER=${PROJECT_SOURCE_DIR}/src/report/web
    -P ${PROJECT_SOURCE_DIR}/scripts/embed.cmake)
target_sources(martsync_objects PRIVATE assets.cpp)

add_library(martsync SHARED)
add_library(martsync::martsync ALIAS martsync)
file(GLOB public_headers CONFIGURE_DEPENDS include/martsync/*.h)
target_sources(martsync PUBLIC FILE_SET HEADERS BASE_DIRS include FILES ${public_headers})
target_compile_features(martsync PUBLIC cxx_std_23)
target_link_libraries(martsync PRIVATE $<BUILD_LOCAL_INTERFACE:martsync_objects>)
target_link_options(martsync PRIVATE LINKER:-Bsymbolic-functions)
set_target_properties(martsync PROPERTIES VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

add_executable(martsync_cli ${cli_sources})
set_target_properties(martsync_cli PROPERTIES OUTPUT_NAME martsync)
target_link_libraries(martsync_cli PRIVATE martsync_objects CLI11::CLI11)

if(MARTSYNC_TESTS)
  find_package(GTest REQUIRED)
  file(GLOB unit_sources CONFIGURE_DEPENDS tests/unit/*.cpp)
  add_executable(unit_tests ${unit_sources})
  target_link_libraries(unit_tests PRIVATE martsync_objects GTest::gtest_main)
  # So that the linter knows how to compile them. The scenarios and the benchmarks build their own.
  add_library(library_users OBJECT EXCLUDE_FROM_ALL
    examples/library/weather.cpp bench/drivers/library_sync.cpp)
  target_link_libraries(library_users PRIVATE martsync)
endif()

include(packaging/install.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(packaging/debian.cmake)
endif()

# It stands last, so as to see every target.
if(MARTSYNC_JOINED)
  target_precompile_headers(martsync_objects PRIVATE <algorithm> <chrono> <condition_variable>
    <filesystem> <functional> <map> <ranges> <set> <thread> <fmt/format.h> <nlohmann/json.hpp>)
  get_directory_property(targets BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
    get_target_property(sources ${target} SOURCES)
    foreach(source IN LISTS sources)
      cmake_path(GET source PARENT_PATH folder)
      string(REPLACE "${PROJECT_SOURCE_DIR}/" "" folder "${folder}")
      string(MAKE_C_IDENTIFIER "${folder}" folder)
      if(folder)
        set_source_files_properties(${source} PROPERTIES UNITY_GROUP "${folder}")
      endif()
    endforeach()
  endforeach()
endif()
