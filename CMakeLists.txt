cmake_minimum_required(VERSION 4.4)
project(martsync VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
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

# ./dev puts DuckDB in .deps only where the machine has none that is new enough.
find_library(DUCKDB_LIBRARY duckdb HINTS ${PROJECT_SOURCE_DIR}/.deps/duckdb/lib REQUIRED)
find_path(DUCKDB_INCLUDE duckdb.h HINTS ${PROJECT_SOURCE_DIR}/.deps/duckdb/include REQUIRED)
add_library(duckdb UNKNOWN IMPORTED)
set_target_properties(duckdb PROPERTIES
  IMPORTED_LOCATION ${DUCKDB_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${DUCKDB_INCLUDE})

add_compile_options(-Wall -Wextra -Wshadow -Werror -Wno-missing-field-initializers)
# GCC 12 warns of overlaps and unset values inside std::string and std::optional where there are none.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-restrict$<SEMICOLON>-Wno-maybe-uninitialized>)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.cpp)
file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS src/cli/*.cpp)
list(REMOVE_ITEM library_sources ${cli_sources})

add_library(martsync STATIC ${library_sources})
target_include_directories(martsync PUBLIC include src)
target_link_libraries(martsync
  PUBLIC duckdb ${CCTZ_LIBRARY} fmt::fmt nlohmann_json::nlohmann_json Threads::Threads
  PRIVATE PkgConfig::libpq PkgConfig::odbc PkgConfig::xxhash PkgConfig::compression
    SQLite::SQLite3 OpenSSL::Crypto yaml-cpp PkgConfig::libmariadb)
target_link_libraries(martsync PRIVATE PkgConfig::web)

file(GLOB web_files CONFIGURE_DEPENDS src/report/web/*)
add_custom_command(OUTPUT assets.cpp DEPENDS ${web_files} scripts/embed.cmake
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=assets.cpp -DFOLDER=${PROJECT_SOURCE_DIR}/src/report/web
    -P ${PROJECT_SOURCE_DIR}/scripts/embed.cmake)
target_sources(martsync PRIVATE assets.cpp)

add_executable(martsync_cli ${cli_sources})
set_target_properties(martsync_cli PROPERTIES OUTPUT_NAME martsync)
target_compile_definitions(martsync_cli PRIVATE MARTSYNC_VERSION="${PROJECT_VERSION}")
target_link_libraries(martsync_cli PRIVATE martsync CLI11::CLI11)

if(MARTSYNC_TESTS)
  find_package(GTest REQUIRED)
  file(GLOB unit_sources CONFIGURE_DEPENDS tests/unit/*.cpp)
  add_executable(unit_tests ${unit_sources})
  target_link_libraries(unit_tests PRIVATE martsync GTest::gtest_main)
endif()

# For scripts/fresh_build.sh: one translation unit for each folder, but for those in MARTSYNC_APART.
# It stands last, so as to see every target.
if(CMAKE_UNITY_BUILD)
  get_directory_property(targets BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
    get_target_property(sources ${target} SOURCES)
    foreach(source IN LISTS sources)
      cmake_path(GET source PARENT_PATH folder)
      string(REPLACE "${PROJECT_SOURCE_DIR}/" "" folder "${folder}")
      string(MAKE_C_IDENTIFIER "${folder}" folder)
      if(folder AND NOT folder IN_LIST MARTSYNC_APART)
        set_source_files_properties(${source} PROPERTIES UNITY_GROUP "${folder}")
      endif()
    endforeach()
  endforeach()
endif()
