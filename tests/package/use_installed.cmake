# Installs the build, moves the tree, and uses it: as a library, and as a command with no environment.
set(work ${BUILD}/tests/package)
set(tree ${work}/moved)
cmake_path(SET source NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../..)
set(tools -G Ninja -DCMAKE_MAKE_PROGRAM=${NINJA} -DCMAKE_CXX_COMPILER=${COMPILER})

function(step)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY ${work} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

file(REMOVE_RECURSE ${work})
file(MAKE_DIRECTORY ${work})
step(${CMAKE_COMMAND} --install ${BUILD} --prefix installed)
file(RENAME ${work}/installed ${tree})
step(${CMAKE_COMMAND} -S ${tree}/share/doc/fusegrad/examples -B build ${tools} -DCMAKE_PREFIX_PATH=${tree})
step(${CMAKE_COMMAND} --build build --target sine)
step(${work}/build/sine)
step(${tree}/bin/fusegrad bench gpt:1,1,8,4,2,5 --device webgpu --seconds 0)
step(env -i ${tree}/bin/fusegrad train mlp ${source}/tests/references/clean.parquet --out m --steps 20)
step(env -i ${tree}/bin/fusegrad predict m 1.5,2)

file(GLOB_RECURSE binaries ${tree}/bin/* ${tree}/lib/*.so*)
foreach(binary ${binaries})
  file(READ_ELF ${binary} RPATH rpath RUNPATH runpath)
  if(";${rpath};${runpath}" MATCHES "[;:]/")
    message(FATAL_ERROR "${binary} looks for libraries outside the package: ${rpath} ${runpath}")
  endif()
endforeach()

foreach(expected zsh/site-functions/_fusegrad doc/fusegrad/licenses/cli11/LICENSE
    doc/fusegrad/licenses/pcre2/LICENCE.md doc/fusegrad/licenses/wgpu-native/THIRDPARTY.yml)
  file(SIZE ${tree}/share/${expected} bytes)
  if(bytes LESS 100)
    message(FATAL_ERROR "share/${expected} is empty")
  endif()
endforeach()

# As a part of another project. Configuring is enough to see what that project would inherit.
cmake_path(GET COMPILER PARENT_PATH programs)
step(${CMAKE_COMMAND} -S ${source}/tests/package/fetching -B fetching ${tools} -DREPOSITORY=${source} -DTAG=HEAD
  -DFETCHCONTENT_SOURCE_DIR_FUSEGRAD=${source} -DFUSEGRAD_OWN_TOOLCHAIN=OFF -DCMAKE_PREFIX_PATH=${programs}/..)
file(REMOVE_RECURSE ${work})
