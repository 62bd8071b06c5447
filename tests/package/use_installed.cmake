# Installs the build, moves the tree, and builds and runs an example against it.
function(step)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

set(work ${BUILD}/tests/package)
file(REMOVE_RECURSE ${work})
step(${CMAKE_COMMAND} --install ${BUILD} --prefix ${work}/installed)
file(RENAME ${work}/installed ${work}/moved)
step(${CMAKE_COMMAND} -S ${work}/moved/share/doc/fusegrad/examples -B ${work}/build -G Ninja
  -DCMAKE_MAKE_PROGRAM=${NINJA} -DCMAKE_CXX_COMPILER=${COMPILER} -DCMAKE_PREFIX_PATH=${work}/moved)
step(${CMAKE_COMMAND} --build ${work}/build --target sine)
step(${work}/build/sine)
step(${work}/moved/bin/fusegrad bench gpt:1,1,8,4,2,5 --device webgpu --seconds 0)
file(REMOVE_RECURSE ${work})
