find_package(CLI11 REQUIRED)
find_package(indicators REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(fusegrad_cli ${sources})
set_target_properties(fusegrad_cli PROPERTIES OUTPUT_NAME fusegrad)
target_compile_definitions(fusegrad_cli PRIVATE FUSEGRAD_VERSION="${PROJECT_VERSION}")
# Nothing here is hot, and the header-only libraries take twice as long to compile at -O2.
target_compile_options(fusegrad_cli PRIVATE -O1)
target_link_libraries(fusegrad_cli PRIVATE
  fusegrad CLI11::CLI11 indicators::indicators nlohmann_json::nlohmann_json)
