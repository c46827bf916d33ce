// Keeps zstd's contexts between calls, since making one costs more than decoding a small object.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <new>

namespace rocm_ck::host::pack {

/// Takes no lock and is never destroyed, unlike a thread_local, so it also works in exit handlers,
/// after a fork, and while another thread holds the dynamic loader's lock.
template <class Context, Context* (*Create)(), std::size_t (*Destroy)(Context*)>
class Pool {
    struct GiveBack {
        void operator()(Context* context) const {
            for (std::atomic<Context*>& slot : idle)
                if (Context* empty = nullptr; slot.compare_exchange_strong(empty, context))
                    return;
            Destroy(context);
        }
    };
    static constinit inline std::array<std::atomic<Context*>, 64> idle{};

public:
    using Lease = std::unique_ptr<Context, GiveBack>;

    static Lease borrow() {
        for (std::atomic<Context*>& slot : idle)
            if (Context* context = slot.exchange(nullptr))
                return Lease(context);
        if (Context* context = Create())
            return Lease(context);
        throw std::bad_alloc();
    }
};

} // namespace rocm_ck::host::pack
