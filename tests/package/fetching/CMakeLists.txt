# A user's project, which fetches fusegrad from -DREPOSITORY=URL at -DTAG=NAME.
cmake_minimum_required(VERSION 3.25)
project(fetching LANGUAGES CXX)

include(FetchContent)
FetchContent_Declare(fusegrad GIT_REPOSITORY ${REPOSITORY} GIT_TAG ${TAG})
FetchContent_MakeAvailable(fusegrad)

add_executable(sine ${fusegrad_SOURCE_DIR}/examples/sine.cpp)
target_link_libraries(sine PRIVATE fusegrad::fusegrad)

foreach(property COMPILE_OPTIONS UNITY_BUILD RUNTIME_OUTPUT_DIRECTORY POSITION_INDEPENDENT_CODE CXX_STANDARD)
  get_target_property(value sine ${property})
  if(value)
    message(FATAL_ERROR "fusegrad has set our ${property} to ${value}")
  endif()
endforeach()
file(GLOB strays ${PROJECT_BINARY_DIR}/CPack* ${fusegrad_BINARY_DIR}/CTest*)
if(strays OR TARGET fusegrad_cli OR TARGET fusegrad_tests)
  message(FATAL_ERROR "fusegrad has brought its packaging, its command or its tests: ${strays}")
endif()
