# Installs the program of `build` under `prefix`, with every library that it needs but glibc's.
execute_process(COMMAND ${CMAKE_COMMAND} --install ${build} --prefix ${prefix} --component program --strip
  COMMAND_ERROR_IS_FATAL ANY)
file(REMOVE_RECURSE ${prefix}/lib/systemd)
set(own ${prefix}/lib/martsync)

# MySQL's usual login is a plugin of the client library.
execute_process(COMMAND mariadb_config --plugindir
  OUTPUT_VARIABLE plugin_folder OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
file(GLOB plugins ${plugin_folder}/*.so)
file(COPY ${plugins} DESTINATION ${own}/mariadb-plugins)

file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${prefix}/bin/martsync MODULES ${plugins}
  RESOLVED_DEPENDENCIES_VAR libraries CONFLICTING_DEPENDENCIES_PREFIX ignored
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|resolv)\\.so")
foreach(library IN LISTS libraries)
  cmake_path(GET library FILENAME name)
  if(EXISTS ${own}/${name})
    continue()
  endif()
  file(REAL_PATH ${library} real)
  file(COPY_FILE ${real} ${own}/${name})

  # Each goes with its licence, where the machine's packages say what that is.
  execute_process(COMMAND dpkg-query --search */${name} OUTPUT_VARIABLE owner ERROR_QUIET)
  string(REGEX MATCH "^[^:,]+" package "${owner}")
  if(EXISTS /usr/share/doc/${package}/copyright)
    configure_file(/usr/share/doc/${package}/copyright
      ${prefix}/share/doc/martsync/licences/${package} COPYONLY)
  endif()
endforeach()
