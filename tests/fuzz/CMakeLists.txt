# The fuzzer has its own copy of the layers that read files, which reports its branches and is built
# with the sanitizers. All else comes from the library, however that was built.
set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
add_library(fuzzed STATIC)
set_target_properties(fuzzed PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_compile_definitions(fuzzed PRIVATE _GLIBCXX_ASSERTIONS)
target_compile_options(fuzzed PRIVATE -O0 -g1 ${sanitizers} -fsanitize-coverage=trace-pc
  $<TARGET_PROPERTY:fg_models,COMPILE_OPTIONS>)
foreach(layer io text models huggingface)
  get_target_property(sources fg_${layer} SOURCES)
  list(FILTER sources EXCLUDE REGEX "/(builtin_models|parquet_table|http|download|train_.*)\\.cpp")
  target_sources(fuzzed PRIVATE ${sources})
  target_include_directories(fuzzed PRIVATE $<TARGET_PROPERTY:fg_${layer},INCLUDE_DIRECTORIES>)
  target_link_libraries(fuzzed PUBLIC $<TARGET_PROPERTY:fg_${layer},LINK_LIBRARIES>)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(fuzz ${sources})
target_link_libraries(fuzz PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,fuzzed> fusegrad)
target_link_options(fuzz PRIVATE ${sanitizers})
target_compile_options(fuzz PRIVATE -O0)
set_source_files_properties(coverage.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O2)

foreach(reader model huggingface tokenizer table idx)
  add_test(NAME fuzz_${reader} COMMAND fuzz ${reader} 500 1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()
