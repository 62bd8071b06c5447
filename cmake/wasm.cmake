# The core of the npm package: the library without its native/ folders, src/wasm in their place, and
# the bindings. It is optimised for size, but for the CPU backend.
add_compile_options(-fwasm-exceptions -msimd128 -fno-rtti -flto -fno-threadsafe-statics -fno-c++-static-destructors
  -fvisibility=hidden -fwhole-program-vtables -fvirtual-function-elimination -fmerge-all-constants -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
add_compile_definitions(EMSCRIPTEN_HAS_UNBOUND_TYPE_NAMES=0 _LIBCPP_ABI_OPTIMIZED_FUNCTION)
set(CMAKE_POSITION_INDEPENDENT_CODE OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_SOURCE_DIR}/web/generated)

# Of the native toolchain's headers, only these may be seen.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/headers)
foreach(library hwy nlohmann)
  file(CREATE_LINK ${FUSEGRAD_HEADERS}/${library} ${PROJECT_BINARY_DIR}/headers/${library} SYMBOLIC)
endforeach()
include_directories(include src web/generated)
include_directories(SYSTEM ${PROJECT_BINARY_DIR}/headers)

add_executable(core)
foreach(folder src/graph src/compiler src/shaders src/backends/cpu src/backends/webgpu src/runtime
    src/nn src/io src/text src/models src/train src/wasm web/bindings)
  cmake_path(GET folder FILENAME name)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(fg_${name} OBJECT ${sources})
  target_link_libraries(core PRIVATE fg_${name})
endforeach()
target_compile_options(fg_cpu PRIVATE -Os)
set_source_files_properties(src/backends/cpu/simd.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_OPTIONS "-O2;-fno-unroll-loops")

target_link_options(core PRIVATE -fwasm-exceptions -fno-rtti -lembind --no-entry --minify=0 -Wno-version-check
  -Wl,--wrap=_ZNSt3__220__d2fixed_buffered_nEPcS0_dj,--wrap=_ZNSt3__218__d2exp_buffered_nEPcS0_dj
  -sMODULARIZE -sEXPORT_ES6 -sENVIRONMENT=web,worker -sDYNAMIC_EXECUTION=0
  -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB -sSTACK_SIZE=4MB
  -sEXPORTED_RUNTIME_METHODS=FS -sINCOMING_MODULE_JS_API=wasmBinary)
