# A project of its own, since libFuzzer needs clang and each fuzzer needs few of martsync's files.
cmake_minimum_required(VERSION 4.4)
project(martsync_fuzzers LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../..)

find_package(PkgConfig REQUIRED)
pkg_check_modules(system REQUIRED IMPORTED_TARGET
  fmt libcrypto libmariadb libpq libxxhash libzstd yaml-cpp zlib)
find_library(CCTZ_LIBRARY cctz REQUIRED)
find_library(DUCKDB_LIBRARY duckdb HINTS ${root}/.deps/duckdb/lib REQUIRED)
find_path(DUCKDB_INCLUDE duckdb.h HINTS ${root}/.deps/duckdb/include REQUIRED)

include_directories(${root}/include ${root}/src SYSTEM ${DUCKDB_INCLUDE})
link_libraries(PkgConfig::system ${CCTZ_LIBRARY} ${DUCKDB_LIBRARY})
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_compile_options(-g1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=undefined)
add_link_options(-fsanitize=fuzzer,address,undefined)

# part(NAME FOLDER GLOB...): those files of src/FOLDER, without their ending.
function(part name folder)
  list(TRANSFORM ARGN REPLACE ".+" "${root}/src/${folder}/\\0.cpp")
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  add_library(${name} STATIC ${sources})
endfunction()

part(data data *)
part(project project *)
part(postgres connectors/postgres
  copy_rows decoder encoder log_reader log_table log_values packing readers types visibility)
part(mysql connectors/mysql
  binlog_position binlog_reader binlog_rows binlog_statement binlog_stream binlog_table
  binlog_values catalog definition rows settings statement types words)

add_executable(binlog binlog.cpp judge.cpp mysql_server.cpp)
target_link_libraries(binlog mysql data)
add_executable(copy copy.cpp judge.cpp postgres_server.cpp)
target_link_libraries(copy postgres data)
add_executable(pgoutput pgoutput.cpp judge.cpp postgres_server.cpp)
target_link_libraries(pgoutput postgres data)
add_executable(project_file project_file.cpp)
target_link_libraries(project_file project data)
target_link_options(project_file PRIVATE LINKER:--wrap=fopen)
