cmake_minimum_required(VERSION 4.4)
project(weather LANGUAGES CXX)

find_package(martsync 0.1 REQUIRED)

add_executable(weather weather.cpp)
target_link_libraries(weather PRIVATE martsync::martsync)
