cmake_minimum_required(VERSION 4.4)
project(weather LANGUAGES CXX)

if(NOT TARGET martsync::martsync)
  find_package(martsync 0.1 REQUIRED)
endif()

add_executable(weather weather.cpp)
target_link_libraries(weather PRIVATE martsync::martsync)
