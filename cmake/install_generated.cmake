# Runs at the end of installing. It is given the built `command`, and the prefix of the `toolchain`.
get_filename_component(root "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}" ABSOLUTE)

set(shells bash zsh fish)
set(scripts bash-completion/completions/fusegrad zsh/site-functions/_fusegrad
  fish/vendor_completions.d/fusegrad.fish)
foreach(shell script IN ZIP_LISTS shells scripts)
  execute_process(COMMAND ${command} completion ${shell} OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
  file(WRITE ${root}/share/${script} "${text}")
  list(APPEND CMAKE_INSTALL_MANIFEST_FILES ${CMAKE_INSTALL_PREFIX}/share/${script})
endforeach()

file(GLOB bundled RELATIVE ${root}/lib/fusegrad ${root}/lib/fusegrad/*)
list(TRANSFORM bundled PREPEND lib/)
set(compiled_in CLI/CLI.hpp indicators/progress_bar.hpp nlohmann/json.hpp webgpu.h)
list(TRANSFORM compiled_in PREPEND include/)
set(licenses ${root}/share/doc/fusegrad/licenses)
copy_licenses(${toolchain} ${licenses} ${bundled} ${compiled_in})
# GCC's runtime comes with only its exception to this licence.
file(GLOB gpl ${toolchain}/share/man/man7/gpl.7)
file(COPY ${gpl} DESTINATION ${licenses}/libgcc)
