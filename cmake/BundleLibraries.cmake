# Runs at install time. Copies the shared libraries of `programs` to `library_folder`, and where dpkg knows their
# licences, those to `licence_folder`. glibc stays the host's, since its loader and its name services go with it.
# So does the system's own C++ runtime, which needs a newer glibc than the programs do.

file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${programs} RESOLVED_DEPENDENCIES_VAR libraries
    PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|dl|m|mvec|pthread|resolv|rt|util)\\.so"
    POST_EXCLUDE_REGEXES "^(/usr)?/lib.*/lib(stdc\\+\\+|gcc_s)\\.so")
find_program(DPKG_QUERY dpkg-query)

function(install_licence_of library)
    # dpkg lists a file under /lib or /usr/lib, whichever its package says.
    string(REGEX REPLACE "^/usr" "" path ${library})
    execute_process(COMMAND ${DPKG_QUERY} --search *${path} OUTPUT_VARIABLE owner ERROR_QUIET)
    string(REGEX MATCH "^[^:]+" package "${owner}")
    if(package AND EXISTS /usr/share/doc/${package}/copyright)
        file(INSTALL FILES /usr/share/doc/${package}/copyright DESTINATION ${CMAKE_INSTALL_PREFIX}/${licence_folder}
            RENAME ${package} TYPE FILE)
    endif()
endfunction()

foreach(library ${libraries})
    get_filename_component(name ${library} NAME)
    file(REAL_PATH ${library} real_file)
    file(INSTALL FILES ${real_file} DESTINATION ${CMAKE_INSTALL_PREFIX}/${library_folder} RENAME ${name} TYPE FILE)
    if(DPKG_QUERY)
        install_licence_of(${real_file})
    endif()
endforeach()
