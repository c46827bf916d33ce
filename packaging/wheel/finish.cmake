# Makes an installed tree fit for a wheel, which can hold no symbolic link. It runs last.
set(prefix "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}")

# Nothing would find these here, and the manual is in the source archive.
file(REMOVE_RECURSE "${prefix}/share/man" "${prefix}/share/bash-completion" "${prefix}/share/doc"
    "${prefix}/bin/rocm-ck-repository" "${prefix}/lib/rocm_ck/compat" "${prefix}/include/rocm_ck/compat")

# Each library keeps the name that programs load. The name that linkers look for becomes a script.
file(GLOB_RECURSE links "${prefix}/lib/*.so.0")
foreach(link IN LISTS links)
    file(REAL_PATH "${link}" library)
    file(RENAME "${library}" "${link}")
    cmake_path(GET link FILENAME name)
    cmake_path(REMOVE_EXTENSION link LAST_ONLY OUTPUT_VARIABLE for_linkers)
    file(REMOVE "${for_linkers}")
    file(WRITE "${for_linkers}" "INPUT(${name})\n")
endforeach()
file(GLOB_RECURSE exports "${prefix}/lib/*-targets-*.cmake")
foreach(export IN LISTS exports)
    file(READ "${export}" text)
    string(REGEX REPLACE "\\.so\\.0[.0-9]+" ".so.0" text "${text}")
    file(WRITE "${export}" "${text}")
endforeach()
