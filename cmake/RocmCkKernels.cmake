# rocm_ck_add_kernels(): see docs/kernels.md.
include("${CMAKE_CURRENT_LIST_DIR}/RocmCkTargetTable.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/RocmCkCompilers.cmake")

# Called once by whoever includes this file, with the directories of the schema and device headers.
function(_rocm_ck_use_headers schema device)
    _rocm_ck_read_target_table("${schema}/rocm_ck/target_table.hpp")
    set_property(GLOBAL PROPERTY ROCM_CK_KERNEL_INCLUDES "${schema}" "${device}")
endfunction()

function(_rocm_ck_select_sources out name sources filter)
    set(selected)
    set(stems)
    foreach(source IN LISTS sources)
        cmake_path(ABSOLUTE_PATH source NORMALIZE)
        cmake_path(GET source STEM LAST_ONLY stem)
        if(stem IN_LIST stems)
            message(FATAL_ERROR "rocm_ck_add_kernels(${name}): two sources are named '${stem}', "
                "which would be one entry in the pack")
        endif()
        list(APPEND stems "${stem}")
        if("${filter}" STREQUAL "" OR stem MATCHES "${filter}")
            list(APPEND selected "${source}")
        endif()
    endforeach()
    if(NOT stems)
        message(FATAL_ERROR "rocm_ck_add_kernels(${name}): there are no SOURCES")
    elseif(NOT selected)
        message(FATAL_ERROR "rocm_ck_add_kernels(${name}): the filter '${filter}' matches nothing in: ${stems}")
    endif()
    set(${out} "${selected}" PARENT_SCOPE)
endfunction()

function(rocm_ck_add_kernels name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "HIP_HEADERS;COMPACT;EXCLUDE_FROM_ALL" "OUTPUT_DIRECTORY;FILTER"
        "SOURCES;TARGETS;INCLUDE_DIRECTORIES;COMPILE_OPTIONS;TUNING")
    if(arg_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "rocm_ck_add_kernels(${name}): unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
    elseif(NOT name MATCHES "^[A-Za-z][A-Za-z0-9_-]*$")
        message(FATAL_ERROR "rocm_ck_add_kernels(${name}): a name is letters, digits, _ and -")
    endif()
    if(NOT arg_TARGETS)
        set(arg_TARGETS "${ROCM_CK_TARGETS}")
    endif()
    if(NOT arg_OUTPUT_DIRECTORY)
        set(arg_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/packs")
    endif()
    cmake_path(ABSOLUTE_PATH arg_OUTPUT_DIRECTORY BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
    _rocm_ck_select_sources(sources ${name} "${arg_SOURCES}" "${arg_FILTER}")
    _rocm_ck_find_compiler(compiler ${arg_HIP_HEADERS})
    _rocm_ck_usable_targets(targets "${compiler}" "${arg_TARGETS}" ${arg_HIP_HEADERS})

    get_property(includes GLOBAL PROPERTY ROCM_CK_KERNEL_INCLUDES)
    foreach(directory IN LISTS arg_INCLUDE_DIRECTORIES)
        if(NOT directory MATCHES "^\\$<")
            cmake_path(ABSOLUTE_PATH directory)
        endif()
        list(APPEND includes "${directory}")
    endforeach()
    list(TRANSFORM includes PREPEND "-I")
    set(tables)
    foreach(table IN LISTS arg_TUNING)
        cmake_path(ABSOLUTE_PATH table)
        list(APPEND tables "${table}")
    endforeach()

    # One object for each source and target.
    set(processors)
    foreach(target IN LISTS targets)
        string(REGEX REPLACE ":.*" "" processor ${target})
        string(REPLACE ":" "_" folder ${target})
        set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}.objects/${folder}")
        list(APPEND processors ${processor})
        _rocm_ck_target_flags(flags ${target} ${arg_HIP_HEADERS})
        _rocm_ck_find_assembler(assembler ${target})
        foreach(source IN LISTS sources)
            cmake_path(GET source STEM LAST_ONLY stem)
            set(object "${folder}/${stem}.co")
            set(compiled "${object}")
            set(assemble)
            if(assembler)
                set(compiled "${folder}/${stem}.ptx")
                set(assemble COMMAND ${assembler} "${compiled}" -o "${object}" BYPRODUCTS "${compiled}")
            endif()
            # The driver ignores -MD when it builds only device code, so ask the front end itself.
            string(REPLACE " " "\\ " escaped "${object}")
            add_custom_command(OUTPUT "${object}"
                COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
                COMMAND "${compiler}" ${flags} ${includes} ${arg_COMPILE_OPTIONS}
                        -Xclang -dependency-file -Xclang "${object}.d" -Xclang -MT -Xclang "${escaped}"
                        "${source}" -o "${compiled}"
                ${assemble}
                DEPENDS "${source}" DEPFILE "${object}.d"
                COMMENT "Compiling ${stem} for ${target}" VERBATIM COMMAND_EXPAND_LISTS)
            list(APPEND objects_${processor} "${object}")
        endforeach()
    endforeach()
    list(REMOVE_DUPLICATES processors)

    # One pack for each processor, with all of its feature variants.
    set(packs)
    foreach(processor IN LISTS processors)
        set(pack "${arg_OUTPUT_DIRECTORY}/${name}_${processor}.kpack")
        add_custom_command(OUTPUT "${pack}"
            COMMAND "${CMAKE_COMMAND}" -E make_directory "${arg_OUTPUT_DIRECTORY}"
            COMMAND rocm_ck::tool pack -o "${pack}" --level 19 $<$<BOOL:${arg_COMPACT}>:--compact>
                    ${objects_${processor}} ${tables}
            DEPENDS ${objects_${processor}} ${tables} rocm_ck::tool
            COMMENT "Packing ${name} for ${processor}" VERBATIM COMMAND_EXPAND_LISTS)
        list(APPEND packs "${pack}")
    endforeach()
    # The loader would still find the pack of a target that is no longer built.
    foreach(earlier IN LISTS ROCM_CK_PACKS_OF_${name})
        if(NOT earlier IN_LIST packs)
            file(REMOVE "${earlier}")
        endif()
    endforeach()
    set(ROCM_CK_PACKS_OF_${name} "${packs}" CACHE INTERNAL "")

    set(all ALL)
    if(arg_EXCLUDE_FROM_ALL)
        set(all)
    endif()
    add_custom_target(${name}_kernels ${all} DEPENDS ${packs})
    set_target_properties(${name}_kernels PROPERTIES
        ROCM_CK_PACKS "${packs}" ROCM_CK_PROCESSORS "${processors}"
        ROCM_CK_PACK_DIRECTORY "${arg_OUTPUT_DIRECTORY}")
endfunction()
