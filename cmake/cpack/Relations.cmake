# What a package needs of the others in its set, as a list of "NAME OPERATOR VERSION".
function(needs_of out component)
    string(REGEX MATCH "^[0-9]+" major ${CPACK_PACKAGE_VERSION})
    math(EXPR next_major "${major} + 1")
    set(relations)
    foreach(needed IN LISTS ${component}_NEEDS)
        set(name ${${needed}_${CPACK_GENERATOR}})
        if(${component}_KIND STREQUAL "device" AND NOT ${needed}_KIND STREQUAL "device"
                AND NOT ROCM_CK_OLDEST_HOST STREQUAL "SAME")
            # Kernels and the host are upgraded separately.
            list(APPEND relations "${name} >= ${ROCM_CK_OLDEST_HOST}" "${name} < ${next_major}")
        elseif(${component}_KIND STREQUAL "meta")
            list(APPEND relations "${name} >= ${full_version}")
        else()
            list(APPEND relations "${name} = ${full_version}")
        endif()
    endforeach()
    set(${out} "${relations}" PARENT_SCOPE)
endfunction()

# Versioned, so that they can satisfy a versioned dependency.
function(provides_of out component)
    list(TRANSFORM ${component}_PROVIDES APPEND " = ${full_version}" OUTPUT_VARIABLE relations)
    set(${out} "${relations}" PARENT_SCOPE)
endfunction()
