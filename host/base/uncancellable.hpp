// Defers pthread_cancel() around work that reads files or waits. A cancellation unwinds the stack,
// and one that reached a C function's handlers would abort the process.
#pragma once

#include <pthread.h>

namespace rocm_ck::host {

class Uncancellable {
public:
    Uncancellable() { ::pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &previous_); }
    ~Uncancellable() { ::pthread_setcancelstate(previous_, nullptr); }
    Uncancellable(const Uncancellable&) = delete;
    Uncancellable& operator=(const Uncancellable&) = delete;

private:
    int previous_ = PTHREAD_CANCEL_ENABLE;
};

} // namespace rocm_ck::host
