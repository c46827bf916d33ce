# usage: cmake -DASSEMBLY=FILE -P RocmCkNameSymbols.cmake
#
# Renames the schema kernels in a file of AMD assembly or PTX to rocm_ck_kernel<FINGERPRINT, PASS, NAME>(),
# so that profilers show their names. C++ cannot make an identifier from a string, so the compiler writes
# a name's letters as numbers.
cmake_minimum_required(VERSION 3.25)

set(start "_Z14rocm_ck_kernelILm[0-9]+ELi[0-9]+E")
file(STRINGS "${ASSEMBLY}" lines REGEX "\\.(amdhsa_kernel|entry) ${start}(TnDa)?X")
if(NOT lines)
    return()
endif()
file(READ "${ASSEMBLY}" text)
foreach(line IN LISTS lines)
    string(REGEX MATCH "(${start})[A-Za-z0-9_]+" symbol "${line}")
    set(kept ${CMAKE_MATCH_1})
    string(REGEX MATCHALL "Lc[0-9]+E" codes ${symbol})
    list(TRANSFORM codes REPLACE "[LcE]" "")
    # A name with no ASCII letter in it still needs an identifier.
    list(APPEND codes 95)
    string(ASCII ${codes} name)
    string(REGEX REPLACE "(.)_$" "\\1" name "${name}")
    string(MAKE_C_IDENTIFIER "${name}" name)
    string(LENGTH ${name} length)
    string(REPLACE ${symbol} ${kept}${length}${name}Evv text "${text}")
endforeach()
file(WRITE "${ASSEMBLY}" "${text}")
