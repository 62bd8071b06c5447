find_package(GTest REQUIRED)

# The list of op cases and the oracle also serve the per-op benchmark.
add_library(op_cases STATIC harness/op_cases.cpp harness/op_case.cpp harness/oracle.cpp)
target_include_directories(op_cases PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
target_compile_options(op_cases PRIVATE -O1)
target_link_libraries(op_cases PUBLIC fusegrad nlohmann_json::nlohmann_json)

file(GLOB sources CONFIGURE_DEPENDS */*_test.cpp)
add_executable(fusegrad_tests ${sources} harness/checks.cpp harness/random_graph.cpp harness/scratch.cpp)
set_target_properties(fusegrad_tests PROPERTIES UNITY_BUILD_BATCH_SIZE 22)
target_compile_options(fusegrad_tests PRIVATE -O0)
target_link_libraries(fusegrad_tests PRIVATE op_cases GTest::gtest_main hwy::hwy)
add_dependencies(fusegrad_tests fusegrad_cli addition cart_pole sine vae)

# The npm package's tests compare their logits with this program's.
add_executable(logits ${PROJECT_SOURCE_DIR}/bench/logits.cpp)
target_link_libraries(logits PRIVATE fusegrad)

# The other benchmarks are built when they are run; the linter keeps them compiling.
add_executable(op_bench EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/bench/op_bench.cpp)
target_link_libraries(op_bench PRIVATE op_cases)
add_executable(scaling EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/bench/scaling.cpp harness/scratch.cpp)
target_link_libraries(scaling PRIVATE op_cases)

# The two sanitizers cannot be in one program.
if(NOT CMAKE_CXX_FLAGS MATCHES "sanitize=thread")
  add_subdirectory(fuzz)
endif()

# Every shader that a test generates is left in this folder, for Dawn to validate afterwards.
set(shaders ${CMAKE_CURRENT_BINARY_DIR}/shaders)
add_test(NAME clear_shaders COMMAND ${CMAKE_COMMAND} -E rm -rf ${shaders})
set(last_shard 5)
foreach(shard RANGE ${last_shard})
  math(EXPR shards "${last_shard} + 1")
  add_test(NAME shard_${shard} COMMAND fusegrad_tests --gtest_brief=1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(shard_${shard} PROPERTIES DEPENDS clear_shaders ENVIRONMENT
    "GTEST_TOTAL_SHARDS=${shards};GTEST_SHARD_INDEX=${shard};FUSEGRAD_SHADER_FOLDER=${shaders};XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/cache")
  list(APPEND all_shards shard_${shard})
endforeach()
add_test(NAME dawn COMMAND node ${CMAKE_CURRENT_SOURCE_DIR}/dawn/validate.mjs ${shaders})
cmake_path(GET VULKAN_LIBRARY PARENT_PATH loader_folder)
set_tests_properties(dawn PROPERTIES DEPENDS "${all_shards}" ENVIRONMENT LD_LIBRARY_PATH=${loader_folder})

add_test(NAME installed_package COMMAND ${CMAKE_COMMAND} -DBUILD=${PROJECT_BINARY_DIR}
  -DCOMPILER=${CMAKE_CXX_COMPILER} -DNINJA=${CMAKE_MAKE_PROGRAM}
  -P ${CMAKE_CURRENT_SOURCE_DIR}/package/use_installed.cmake)

# The npm package and its page, which `./run test` has built.
file(GLOB package_tests CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/web/tests/*.test.ts)
foreach(file ${package_tests})
  cmake_path(GET file STEM name)
  add_test(NAME web_${name} COMMAND node ${file})
  set_tests_properties(web_${name} PROPERTIES ENVIRONMENT LD_LIBRARY_PATH=${loader_folder})
endforeach()
add_test(NAME web_page COMMAND npx playwright test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/web)
set_tests_properties(web_page PROPERTIES COST 1000)
