# What `cmake --install` lays out, under any prefix. The components are program and library.
include(CMakePackageConfigHelpers)

# What a machine with only its distribution's packages lacks goes in lib/martsync.
set(own_libraries ${DUCKDB_LIBRARY})
foreach(name libstdc++.so.6 libgcc_s.so.1)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${name}
    OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE)
  list(APPEND own_libraries ${path})
endforeach()
foreach(path IN LISTS own_libraries)
  file(REAL_PATH ${path} real)
  cmake_path(GET path FILENAME name)
  if(NOT real MATCHES "^(/usr)?/lib")
    install(FILES ${real} DESTINATION lib/martsync RENAME ${name} COMPONENT program)
    install(CODE "
      if(CMAKE_INSTALL_DO_STRIP)
        execute_process(COMMAND ${CMAKE_STRIP} --strip-debug
          \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/lib/martsync/${name}\")
      endif()" COMPONENT program)
  endif()
endforeach()

# Unlike a RUNPATH, an RPATH also finds the libraries that those libraries need.
target_link_options(martsync_cli PRIVATE LINKER:--disable-new-dtags)
set_target_properties(martsync_cli PROPERTIES INSTALL_RPATH $ORIGIN/../lib/martsync)
set_target_properties(martsync PROPERTIES INSTALL_RPATH $ORIGIN/martsync)
install(TARGETS martsync_cli DESTINATION bin COMPONENT program)

function(martsync_install_printed command path)
  set(file ${PROJECT_BINARY_DIR}/printed/${command})
  add_custom_command(TARGET martsync_cli POST_BUILD VERBATIM
    COMMAND ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/printed
    COMMAND martsync_cli ${command} > ${file})
  cmake_path(GET path PARENT_PATH folder)
  cmake_path(GET path FILENAME name)
  install(FILES ${file} DESTINATION ${folder} RENAME ${name} COMPONENT program)
endfunction()
martsync_install_printed(manual share/man/man1/martsync.1)
martsync_install_printed(completion share/bash-completion/completions/martsync)
martsync_install_printed(schema share/martsync/martsync.schema.json)

install(FILES packaging/martsync.service DESTINATION lib/systemd/system COMPONENT program)
install(FILES README.md CHANGELOG.md DESTINATION share/doc/martsync COMPONENT program)
install(FILES LICENSE DESTINATION share/doc/martsync RENAME copyright COMPONENT program)
install(DIRECTORY docs DESTINATION share/doc/martsync COMPONENT program)
install(FILES ${MARTSYNC_DUCKDB}/LICENSE DESTINATION share/doc/martsync/licences RENAME duckdb
  COMPONENT program OPTIONAL)

install(TARGETS martsync EXPORT martsync
  LIBRARY DESTINATION lib COMPONENT library
  FILE_SET HEADERS DESTINATION include COMPONENT library)
install(EXPORT martsync NAMESPACE martsync:: FILE martsyncConfig.cmake
  DESTINATION lib/cmake/martsync COMPONENT library)
write_basic_package_version_file(martsyncConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/martsyncConfigVersion.cmake
  DESTINATION lib/cmake/martsync COMPONENT library)
