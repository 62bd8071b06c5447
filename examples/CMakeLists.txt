# This folder is also a project of its own, which uses an installed fusegrad.
cmake_minimum_required(VERSION 3.25)
project(fusegrad_examples LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(fusegrad REQUIRED)
endif()

foreach(name addition cart_pole sine vae)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE fusegrad::fusegrad)
endforeach()
