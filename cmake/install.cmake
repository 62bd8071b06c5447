# The installed tree needs nothing but glibc: the libraries that fusegrad uses go into lib/fusegrad.
include(CMakePackageConfigHelpers)

set_target_properties(fusegrad PROPERTIES INSTALL_RPATH $ORIGIN/fusegrad)
set_target_properties(fusegrad_cli PROPERTIES INSTALL_RPATH "$ORIGIN/../lib;$ORIGIN/../lib/fusegrad")
set_target_properties(fusegrad fusegrad_cli PROPERTIES INSTALL_REMOVE_ENVIRONMENT_RPATH ON)
# The toolchain adds its own folder to the search path, and CMake removes only what it has put there.
cmake_path(GET WGPU_LIBRARY PARENT_PATH toolchain_libraries)
set_target_properties(fusegrad_cli PROPERTIES BUILD_RPATH ${toolchain_libraries})
install(TARGETS fusegrad EXPORT fusegrad RUNTIME_DEPENDENCY_SET linked
  LIBRARY DESTINATION lib INCLUDES DESTINATION include)
install(TARGETS fusegrad_cli DESTINATION bin)
install(DIRECTORY include/ DESTINATION include)
install(FILES LICENSE README.md DESTINATION share/doc/fusegrad)
install(DIRECTORY docs examples DESTINATION share/doc/fusegrad)
install(FILES models/emoji/README.md DESTINATION share/doc/fusegrad/models/emoji)

# These are loaded at run time, so no program names them.
find_library(VULKAN_LIBRARY libvulkan.so.1 REQUIRED)
file(REAL_PATH ${VULKAN_LIBRARY} vulkan_file)
install(PROGRAMS ${vulkan_file} DESTINATION lib/fusegrad RENAME libvulkan.so.1)
foreach(library WGPU DUCKDB)
  add_library(loaded_${library} MODULE IMPORTED)
  set_target_properties(loaded_${library} PROPERTIES IMPORTED_LOCATION ${${library}_LIBRARY})
  install(IMPORTED_RUNTIME_ARTIFACTS loaded_${library} RUNTIME_DEPENDENCY_SET linked
    LIBRARY DESTINATION lib/fusegrad)
endforeach()
if(POLICY CMP0207)
  install(CODE "cmake_policy(SET CMP0207 NEW)")
endif()
install(RUNTIME_DEPENDENCY_SET linked
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|dl|m|pthread|rt)[.]"
  LIBRARY DESTINATION lib/fusegrad)

cmake_path(GET toolchain_libraries PARENT_PATH toolchain)
install(CODE "set(toolchain [[${toolchain}]])\nset(command [[$<TARGET_FILE:fusegrad_cli>]])")
install(SCRIPT cmake/licenses.cmake)
install(SCRIPT cmake/install_generated.cmake)

install(EXPORT fusegrad NAMESPACE fusegrad:: FILE fusegrad-targets.cmake DESTINATION lib/cmake/fusegrad)
configure_file(cmake/fusegrad-config.cmake.in fusegrad-config.cmake @ONLY)
write_basic_package_version_file(fusegrad-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/fusegrad-config.cmake ${PROJECT_BINARY_DIR}/fusegrad-config-version.cmake
  DESTINATION lib/cmake/fusegrad)

set(CPACK_GENERATOR TGZ)
set(CPACK_OUTPUT_FILE_PREFIX ${PROJECT_BINARY_DIR}/dist)
string(TOLOWER fusegrad-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR} CPACK_PACKAGE_FILE_NAME)
include(CPack)
