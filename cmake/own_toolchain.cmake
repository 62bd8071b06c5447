# For a project that includes this one: builds the package with the toolchain of pixi.toml, and
# imports it. So that project needs none of our dependencies, and shares no setting with us.
set(package ${PROJECT_BINARY_DIR}/package)
set(outer_settings CC CXX CXXFLAGS LDFLAGS CMAKE_TOOLCHAIN_FILE DESTDIR)
list(TRANSFORM outer_settings PREPEND --unset=)
message(STATUS "Building fusegrad with its own toolchain; the first time takes a few minutes")
execute_process(COMMAND ${CMAKE_COMMAND} -E env ${outer_settings} ${PROJECT_SOURCE_DIR}/run install ${package}
  OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
include(${package}/lib/cmake/fusegrad/fusegrad-config.cmake)
set_target_properties(fusegrad::fusegrad PROPERTIES IMPORTED_GLOBAL ON)
