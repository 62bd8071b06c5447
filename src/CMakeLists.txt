add_library(fusegrad SHARED)
add_library(fusegrad::fusegrad ALIAS fusegrad)
target_compile_features(fusegrad PUBLIC cxx_std_20)
target_include_directories(fusegrad PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_options(fusegrad PRIVATE LINKER:-Bsymbolic-functions)

# One folder of src/. USES names all the layers that it may call; with the tests on, it is linked
# against those alone, so a call to a higher layer fails. PUBLIC_API_ONLY hides their private headers.
function(add_layer folder)
  cmake_parse_arguments(layer "PUBLIC_API_ONLY" "" "USES;LIBRARIES" ${ARGN})
  cmake_path(GET folder FILENAME name)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/*/*.cpp)
  add_library(fg_${name} OBJECT ${sources})
  target_include_directories(fg_${name} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  if(NOT layer_PUBLIC_API_ONLY)
    target_include_directories(fg_${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  endif()
  target_link_libraries(fg_${name} PUBLIC ${layer_LIBRARIES})
  target_link_libraries(fusegrad PRIVATE $<BUILD_INTERFACE:fg_${name}>)
  if(FUSEGRAD_TESTS)
    list(TRANSFORM layer_USES PREPEND fg_)
    add_library(fg_${name}_alone MODULE)
    target_link_libraries(fg_${name}_alone PRIVATE fg_${name} ${layer_USES})
    target_link_options(fg_${name}_alone PRIVATE LINKER:--no-undefined)
  endif()
endfunction()

set(below_runtime ranks graph compiler shaders cpu webgpu cuda)
set(core ${below_runtime} runtime nn io text)

add_layer(ranks LIBRARIES ${CMAKE_DL_LIBS})
add_layer(graph)
add_layer(compiler USES graph)
add_layer(shaders USES graph compiler)
add_layer(backends/cpu USES ranks graph compiler LIBRARIES hwy::hwy Threads::Threads)
add_layer(backends/webgpu USES ranks graph compiler shaders LIBRARIES ${CMAKE_DL_LIBS} Threads::Threads)
add_layer(backends/cuda USES ranks graph compiler shaders cpu LIBRARIES ${CMAKE_DL_LIBS} Threads::Threads)
add_layer(runtime USES ${below_runtime})
add_layer(nn USES ${below_runtime} runtime)
add_layer(io USES graph LIBRARIES nlohmann_json::nlohmann_json utf8proc::utf8proc ZLIB::ZLIB ${CMAKE_DL_LIBS})
add_layer(text USES graph io LIBRARIES nlohmann_json::nlohmann_json utf8proc::utf8proc PCRE2::8BIT)
add_layer(models PUBLIC_API_ONLY USES ${core})
add_layer(huggingface USES ${core} models LIBRARIES nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
add_layer(train PUBLIC_API_ONLY USES ${core} models)

# In a batch of files, GCC takes a lambda in a coroutine for a type that a header exposes.
foreach(layer fg_models fg_train)
  target_compile_options(${layer} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endforeach()

# Highway includes simd.cpp once for each instruction set. On x86: AVX-512, AVX2 and the baseline.
set_source_files_properties(backends/cpu/simd.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_definitions(fg_cpu PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_AVX3_DL|HWY_AVX3_ZEN4|HWY_AVX3_SPR|HWY_AVX10_2|HWY_ALL_SVE)")

# The CUDA C++ that generated kernels build on becomes string literals.
file(GLOB device_code CONFIGURE_DEPENDS shaders/cuda/*.cuh)
foreach(file ${device_code})
  cmake_path(GET file FILENAME name)
  file(READ ${file} code)
  file(CONFIGURE OUTPUT device_code/${name}.inc CONTENT "R\"cuda(@code@)cuda\"" @ONLY)
endforeach()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${device_code})
target_include_directories(fg_shaders PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/device_code)

# ccache cannot see what the assembler includes, so the file's hash is made part of the command.
set(emoji_model ${PROJECT_SOURCE_DIR}/models/emoji/emoji.safetensors)
file(SHA1 ${emoji_model} emoji_hash)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${emoji_model})
set_source_files_properties(io/native/builtin_models.cpp PROPERTIES
  COMPILE_DEFINITIONS "FUSEGRAD_EMOJI_MODEL=\"${emoji_model}\";FUSEGRAD_EMOJI_HASH=${emoji_hash}")

cmake_path(GET DUCKDB_LIBRARY FILENAME duckdb_file)
target_compile_definitions(fg_io PRIVATE FUSEGRAD_DUCKDB_LIBRARY="${duckdb_file}")
target_include_directories(fg_huggingface SYSTEM PRIVATE ${CURL_INCLUDE_DIRS} ${OPENSSL_INCLUDE_DIR})

cmake_path(GET WGPU_LIBRARY FILENAME wgpu_file)
cmake_path(GET WGPU_LIBRARY PARENT_PATH wgpu_folder)
target_include_directories(fg_webgpu SYSTEM PRIVATE ${WGPU_INCLUDE_DIR})
target_compile_definitions(fg_webgpu PRIVATE FUSEGRAD_WGPU_LIBRARY="${wgpu_file}")
set_target_properties(fusegrad PROPERTIES BUILD_RPATH ${wgpu_folder})
