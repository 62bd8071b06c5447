# The core of the npm package: the library without its native/ folders, src/wasm in their place, and
# the bindings. It is optimised for size, but for the loops over tensors.
add_compile_options(-fwasm-exceptions -msimd128 -flto -fno-rtti -fno-threadsafe-statics
  -fno-c++-static-destructors -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
add_compile_definitions(EMSCRIPTEN_HAS_UNBOUND_TYPE_NAMES=0 _LIBCPP_ABI_OPTIMIZED_FUNCTION)
set(CMAKE_POSITION_INDEPENDENT_CODE OFF)

# Of the native toolchain's headers, only these may be seen.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/headers)
foreach(library hwy nlohmann)
  file(CREATE_LINK ${FUSEGRAD_HEADERS}/${library} ${PROJECT_BINARY_DIR}/headers/${library} SYMBOLIC)
endforeach()
include_directories(include src)
include_directories(SYSTEM ${PROJECT_BINARY_DIR}/headers web/generated)

foreach(folder src/graph src/compiler src/shaders src/backends/cpu src/backends/webgpu src/runtime
    src/nn src/io src/text src/models src/train src/wasm web/bindings)
  cmake_path(GET folder FILENAME name)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(fg_${name} OBJECT ${sources})
  list(APPEND layers fg_${name})
endforeach()
target_compile_options(fg_cpu PRIVATE -Os)
set_source_files_properties(src/backends/cpu/simd.cpp src/graph/array.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS "-O2;-fno-unroll-loops;-fno-lto")
# Only running out of memory can unwind through it, and cleaning up is a quarter of its code.
target_compile_options(fg_shaders PRIVATE -fignore-exceptions)

add_executable(core)
target_link_libraries(core PRIVATE ${layers})
target_link_options(core PRIVATE -fwasm-exceptions -fno-rtti -lembind --no-entry --profiling-funcs
  --minify=0 -Wno-version-check
  -Wl,--wrap=_ZNSt3__220__d2fixed_buffered_nEPcS0_dj,--wrap=_ZNSt3__218__d2exp_buffered_nEPcS0_dj
  -sMODULARIZE -sEXPORT_ES6 -sENVIRONMENT=web -sDYNAMIC_EXECUTION=0 -sTEXTDECODER=2
  -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB -sSTACK_SIZE=4MB
  -sEXPORTED_RUNTIME_METHODS=FS -sINCOMING_MODULE_JS_API=wasmBinary)

# Functions with like names have like code, which compresses better side by side. The file in the
# build folder keeps the names, for profiling.
set(generated ${PROJECT_SOURCE_DIR}/web/generated)
add_custom_command(TARGET core POST_BUILD VERBATIM
  COMMAND $ENV{EM_BINARYEN_ROOT}/bin/wasm-opt $<TARGET_FILE_DIR:core>/core.wasm -o ${generated}/core.wasm
    --enable-simd --enable-exception-handling --enable-bulk-memory --enable-sign-ext
    --enable-nontrapping-float-to-int --enable-reference-types
    --low-memory-unused --zero-filled-memory -Oz --reorder-functions-by-name --strip-debug
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:core> ${generated})

# The licences of what is compiled in.
include(cmake/licenses.cmake)
copy_licenses(${FUSEGRAD_HEADERS}/.. ${generated}/licenses include/hwy/highway.h include/nlohmann/json.hpp)
file(COPY ${EMSCRIPTEN_ROOT_PATH}/LICENSE DESTINATION ${generated}/licenses/emscripten)
file(COPY ${EMSCRIPTEN_ROOT_PATH}/system/lib/libc/musl/COPYRIGHT DESTINATION ${generated}/licenses/musl)
file(COPY ${EMSCRIPTEN_ROOT_PATH}/system/lib/libcxx/LICENSE.TXT DESTINATION ${generated}/licenses/llvm)
