# Finds the compilers for device code, and the command line for each target.

set(ROCM_CK_TARGETS "default" CACHE STRING "Targets to build kernels for, such as gfx942;cpu")
option(ROCM_CK_CPU_FMA "Fuse multiplies and adds in kernels for cpu, as GPUs do" ON)

function(_rocm_ck_find_compiler out hip_headers)
    if(hip_headers)
        find_program(ROCM_CK_HIPCC hipcc HINTS ENV ROCM_PATH PATHS /opt/rocm PATH_SUFFIXES bin
            DOC "The ROCm compiler, for kernels that include HIP's headers")
        set(variable ROCM_CK_HIPCC)
    else()
        find_program(ROCM_CK_CLANG NAMES clang++-23 clang++-22 amdclang++ clang++
            PATHS /opt/rocm/llvm/bin DOC "The clang that compiles kernels")
        set(variable ROCM_CK_CLANG)
    endif()
    if(NOT ${variable})
        message(FATAL_ERROR "rocm_ck: no compiler for kernels was found. Install clang-22 and "
            "lld-22 (or hipcc, for HIP_HEADERS), or set ${variable}.")
    endif()
    set(${out} "${${variable}}" PARENT_SCOPE)
endfunction()

# Version 5 loads on every HIP since 5.2. Generic targets exist only in version 6.
function(_rocm_ck_code_object_version out target)
    set(${out} 5 PARENT_SCOPE)
    if(target MATCHES "-generic")
        set(${out} 6 PARENT_SCOPE)
    endif()
endfunction()

# The flags for compiling, without -c or -S.
function(_rocm_ck_target_flags out target hip_headers)
    if(hip_headers)
        set(flags -x hip -O3 --genco --offload-arch=${target})
    elseif(target STREQUAL "cpu")
        set(flags -x c++ -std=c++20 -O2 -fPIC
            -fvisibility-inlines-hidden -fno-strict-aliasing -fno-stack-protector -fno-math-errno)
        if(ROCM_CK_CPU_FMA)
            list(APPEND flags -ffp-contract=fast)
            if(CMAKE_HOST_SYSTEM_PROCESSOR STREQUAL "x86_64")
                list(APPEND flags -mfma)
            endif()
        endif()
    elseif(target MATCHES "^sm_")
        # The "a" allows wgmma, and runs on the same GPUs.
        string(REGEX REPLACE "^sm_90$" "sm_90a" arch ${target})
        set(flags -x cuda -std=c++20 -O3 -nocudainc -nocudalib --cuda-device-only -fuse-cuid=none
            --cuda-gpu-arch=${arch} --cuda-feature=+ptx84 -Wno-unknown-cuda-version -fno-strict-aliasing)
    else()
        _rocm_ck_code_object_version(version ${target})
        set(flags -x hip -std=c++20 -O3 -nogpuinc -nogpulib --cuda-device-only --no-gpu-bundle-output
            -fuse-cuid=none -fno-strict-aliasing --offload-arch=${target} -mcode-object-version=${version})
        # gfx90a code that packs scalar constants into fp32 pairs gives wrong results on AMD's
        # emulator, which is our only check of it. See also perLane().
        if(target MATCHES "^gfx90a")
            list(APPEND flags -fno-slp-vectorize)
        endif()
    endif()
    set(${out} ${flags} PARENT_SCOPE)
endfunction()

# Sets `out` to the command that turns a target's PTX into machine code. Without one, packs hold the
# PTX, which the driver compiles on first use.
function(_rocm_ck_find_assembler out target)
    set(${out} "" PARENT_SCOPE)
    if(NOT target MATCHES "^sm_")
        return()
    endif()
    find_program(ROCM_CK_PTXAS ptxas HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda /opt/cuda
        PATH_SUFFIXES bin DOC "NVIDIA's assembler, 12.4 or later; OFF packs PTX instead")
    if(NOT ROCM_CK_PTXAS)
        return()
    endif()
    execute_process(COMMAND "${ROCM_CK_PTXAS}" --version OUTPUT_VARIABLE banner ERROR_QUIET)
    if(NOT banner MATCHES "release ([0-9]+\\.[0-9]+)")
        message(FATAL_ERROR "rocm_ck: ROCM_CK_PTXAS is ${ROCM_CK_PTXAS}, which does not run or is not ptxas")
    elseif(CMAKE_MATCH_1 VERSION_LESS 12.4)
        message(STATUS "rocm_ck: ${ROCM_CK_PTXAS} is older than 12.4, so ${target} is packed as PTX")
        return()
    endif()
    string(REGEX REPLACE "^sm_90$" "sm_90a" arch ${target})
    set(${out} "${ROCM_CK_PTXAS}" -arch=${arch} PARENT_SCOPE)
endfunction()

# Sets `out` to the command that turns an AMD target's assembly into a code object.
function(_rocm_ck_amd_assembler out target)
    _rocm_ck_code_object_version(version ${target})
    set(${out} "${compiler}" --target=amdgcn-amd-amdhsa -mcpu=${target} -mcode-object-version=${version}
        PARENT_SCOPE)
endfunction()

# Sets `out` to the compiler's complaint about a target, or to nothing.
function(_rocm_ck_probe_target out compiler target hip_headers)
    set(${out} "" PARENT_SCOPE)
    string(MD5 key "${compiler} ${target} ${hip_headers}")
    if(ROCM_CK_PROBED_${key})
        return()
    endif()
    _rocm_ck_target_flags(flags ${target} ${hip_headers})
    if(target STREQUAL "cpu")
        list(APPEND flags -shared -nostdlib -fuse-ld=lld)
    elseif(target MATCHES "^sm_")
        list(APPEND flags -S)
    endif()
    set(probe "${CMAKE_BINARY_DIR}/CMakeFiles/rocm_ck_probe")
    file(WRITE "${probe}.hip" "")
    execute_process(COMMAND "${compiler}" ${flags} "${probe}.hip" -o "${probe}.co"
        RESULT_VARIABLE status OUTPUT_VARIABLE complaint ERROR_VARIABLE complaint)
    if(status EQUAL 0)
        set(ROCM_CK_PROBED_${key} ON CACHE INTERNAL "")
    else()
        string(REGEX MATCH "error: [^\n]*" complaint "${complaint}")
        set(${out} "exit status ${status}, ${complaint}" PARENT_SCOPE)
    endif()
endfunction()

# A target that was asked for must work. A default one that an older compiler lacks is left out.
function(_rocm_ck_usable_targets out compiler wanted hip_headers)
    _rocm_ck_normalize_targets(targets "${wanted}")
    string(REPLACE "default" "" explicit "${wanted}")
    _rocm_ck_normalize_targets(explicit "${explicit}")
    if(hip_headers)
        list(FILTER targets EXCLUDE REGEX "^(cpu$|sm_)")
    endif()
    set(usable)
    set(left_out)
    foreach(target IN LISTS targets)
        _rocm_ck_probe_target(complaint "${compiler}" ${target} ${hip_headers})
        if(NOT complaint)
            list(APPEND usable ${target})
        elseif(target IN_LIST explicit)
            message(FATAL_ERROR "rocm_ck: ${compiler} does not know the target ${target}, or cannot "
                "build for it (${complaint}). Remove it from ROCM_CK_TARGETS, or use a newer compiler.")
        else()
            list(APPEND left_out ${target})
        endif()
    endforeach()
    if(NOT usable)
        message(FATAL_ERROR "rocm_ck: ${compiler} can build none of the targets '${wanted}'")
    elseif(left_out)
        message(WARNING "rocm_ck: ${compiler} cannot build these default targets: ${left_out}")
    endif()
    set(${out} ${usable} PARENT_SCOPE)
endfunction()
