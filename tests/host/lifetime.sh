#!/usr/bin/env bash
# usage: lifetime.sh PLUGIN PROGRAM...    Each is lifetime.cpp, built in its own way.
# shellcheck source=../support/shell.sh
source "$SOURCE/tests/support/shell.sh"

launcher=(setarch -R)
"${launcher[@]}" true 2>/dev/null || launcher=(env)
# A copy, so that dlopen does not find it loaded already.
cp -L "$BUILD/lib/librocm_ck.so.0" copy.so
statics="static constructor,static destructor"
for program in "${@:2}"; do
    MALLOC_PERTURB_=165 expect 0 '' "${launcher[@]}" "$program" ./copy.so "$1"
    same "$(paste -sd, <<<"${output//: ok/}")" \
        "static constructor,thread,thread's destructor,cancellation pending,dlopen,dlopen,$statics,main,exit handler,static destructor"
done
