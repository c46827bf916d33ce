# The rules that turn kernel sources into code objects. These functions read the variables of the
# rocm_ck_add_kernels() that calls them: name, compiler, options, sources, targets and arg_*.

# Sets `out` to the target whose code serves `target` under SHARE_CODE. Targets share if they have one
# instruction set and one size of register file. The first of a group avoids the hazards of all.
function(_rocm_ck_shared_target out target)
    set(${out} ${target} PARENT_SCOPE)
    foreach(group IN ITEMS "gfx10-3-generic;gfx1030" "gfx1100;gfx1101;gfx1151" "gfx11-generic;gfx1102;gfx1150"
            "gfx12-generic;gfx1200;gfx1201")
        list(GET group 0 first)
        if(target IN_LIST group AND first IN_LIST targets)
            set(${out} ${first} PARENT_SCOPE)
        endif()
    endforeach()
endfunction()

# Sets `out` to the command that compiles `source` for `target`, and writes the depfile of `product`.
function(_rocm_ck_compile_command out target source compiled product)
    _rocm_ck_target_flags(flags ${target} ${arg_HIP_HEADERS})
    set(compile "${compiler}" ${flags} ${options} ${ARGN} "${source}")
    # The driver ignores -MD when it builds only device code, so ask the front end itself.
    string(REPLACE " " "\\ " escaped "${product}")
    set(list_inputs -Xclang -dependency-file -Xclang "${product}.d" -Xclang -MT -Xclang "${escaped}")
    if(launcher)
        # A cache would not restore a depfile that was asked for in this way. Only preprocessing, as
        # we and caches do, leaves -c or -S unused.
        list(APPEND compile -Qunused-arguments)
        set(${out} COMMAND ${compile} ${list_inputs} -E -w -o /dev/null
            COMMAND ${launcher} ${compile} -o "${compiled}" PARENT_SCOPE)
    else()
        set(${out} COMMAND ${compile} ${list_inputs} -o "${compiled}" PARENT_SCOPE)
    endif()
endfunction()

function(_rocm_ck_precompile_headers precompiled target)
    list(TRANSFORM arg_PRECOMPILE_HEADERS REPLACE "^([^<].*)" "\"\\1\"" OUTPUT_VARIABLE lines)
    list(TRANSFORM lines REPLACE ".+" "#include \\0\n")
    list(JOIN lines "" text)
    set(header "${CMAKE_CURRENT_BINARY_DIR}/${name}.objects/precompiled.hpp")
    file(CONFIGURE OUTPUT "${header}" CONTENT "${text}" @ONLY)
    _rocm_ck_compile_command(compile ${target} "${header}" "${precompiled}" "${precompiled}"
        "-I${CMAKE_CURRENT_SOURCE_DIR}" -S -Xclang -emit-pch -fpch-instantiate-templates -w)
    add_custom_command(OUTPUT "${precompiled}" ${compile} DEPENDS "${header}" DEPFILE "${precompiled}.d"
        COMMENT "Precompiling headers for ${target}" VERBATIM COMMAND_EXPAND_LISTS)
endfunction()

# An AMD target keeps OBJECT.s, from which others may make their objects.
function(_rocm_ck_compile_object object source target precompiled)
    set(compiled "${object}")
    set(mode -c)
    set(finish)
    if(target STREQUAL "cpu")
        set(finish "${compiler}" -shared -nostdlib -fuse-ld=lld -Wl,-Bsymbolic -s -Wl,--build-id=none
            ${arg_COMPILE_OPTIONS} -Qunused-arguments)
        set(compiled "${object}.o")
    elseif(target MATCHES "^sm_")
        set(mode -S)
        _rocm_ck_find_assembler(finish ${target})
        if(finish)
            set(compiled "${object}.ptx")
        endif()
    elseif(NOT arg_HIP_HEADERS)
        set(mode -S -fno-verbose-asm)
        _rocm_ck_amd_assembler(finish ${target})
        set(compiled "${object}.s")
    endif()
    if(finish)
        set(finish COMMAND ${finish} "${compiled}" -o "${object}" BYPRODUCTS "${compiled}")
    endif()
    if("-S" IN_LIST mode)
        list(PREPEND finish COMMAND "${CMAKE_COMMAND}" "-DASSEMBLY=${compiled}"
            -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/RocmCkNameSymbols.cmake")
    endif()
    if(precompiled)
        list(APPEND mode -Xclang -include-pch -Xclang "${precompiled}")
    endif()
    _rocm_ck_compile_command(compile ${target} "${source}" "${compiled}" "${object}" ${mode})
    cmake_path(GET object STEM LAST_ONLY stem)
    add_custom_command(OUTPUT "${object}" ${compile} ${finish}
        DEPENDS "${source}" ${precompiled} DEPFILE "${object}.d"
        COMMENT "Compiling ${stem} for ${target}" VERBATIM COMMAND_EXPAND_LISTS)
endfunction()

function(_rocm_ck_reassemble_object object target shared_object shared)
    _rocm_ck_amd_assembler(assemble ${target})
    _rocm_ck_code_object_version(version ${target})
    cmake_path(GET object STEM LAST_ONLY stem)
    add_custom_command(OUTPUT "${object}"
        COMMAND sh -c [[sed "$1" "$2" >"$3"]] sh
                "s/amdhsa--${shared}/amdhsa--${target}/$<SEMICOLON>s/\\(code_object_version\\) ./\\1 ${version}/"
                "${shared_object}.s" "${object}.s"
        COMMAND ${assemble} "${object}.s" -o "${object}"
        DEPENDS "${shared_object}" BYPRODUCTS "${object}.s"
        COMMENT "Assembling ${stem} of ${shared} for ${target}" VERBATIM)
endfunction()

# Adds the rules for one target, and sets `out` to its objects.
function(_rocm_ck_add_objects out target)
    set(root "${CMAKE_CURRENT_BINARY_DIR}/${name}.objects")
    string(REPLACE ":" "_" folder "${target}")
    file(MAKE_DIRECTORY "${root}/${folder}")
    set(launcher ${CMAKE_HIP_COMPILER_LAUNCHER})
    if(NOT launcher)
        set(launcher ${CMAKE_CXX_COMPILER_LAUNCHER})
    endif()

    set(shared ${target})
    if(arg_SHARE_CODE)
        _rocm_ck_shared_target(shared ${target})
    endif()
    # Caches and remote compilers do not take precompiled headers.
    set(precompiled)
    if(arg_PRECOMPILE_HEADERS AND shared STREQUAL target AND NOT launcher)
        set(precompiled "${root}/${folder}/precompiled.pch")
        _rocm_ck_precompile_headers("${precompiled}" ${target})
    endif()

    string(REGEX REPLACE ":.*" "" processor ${target})
    set(objects)
    foreach(source IN LISTS sources)
        get_property(only SOURCE "${source}" PROPERTY ROCM_CK_TARGETS)
        if(only AND NOT processor IN_LIST only)
            continue()
        endif()
        cmake_path(GET source STEM LAST_ONLY stem)
        set(object "${root}/${folder}/${stem}.co")
        if(shared STREQUAL target OR (only AND NOT shared IN_LIST only))
            _rocm_ck_compile_object("${object}" "${source}" ${target} "${precompiled}")
        else()
            _rocm_ck_reassemble_object("${object}" ${target} "${root}/${shared}/${stem}.co" ${shared})
        endif()
        list(APPEND objects "${object}")
    endforeach()
    set(${out} "${objects}" PARENT_SCOPE)
endfunction()
