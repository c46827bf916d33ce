// A build for any Linux has its own copy of the unwinder, which learns the sizes of the registers
// only when it first walks a stack. Until then, catching what another library threw would abort.
#pragma once

#include <unwind.h>

namespace rocm_ck::host {

/// Call it before calling code that may throw through the system's unwinder.
inline void prepareForForeignExceptions() {
    ::_Unwind_Backtrace([](_Unwind_Context*, void*) { return _URC_END_OF_STACK; }, nullptr);
}

} // namespace rocm_ck::host
