// Stands between split binaries and a HIP runtime that knows only fat ones. These functions run
// from other libraries' constructors and destructors, so nothing here has either.
#include "split/shim/supplier.hpp"

#include <dlfcn.h>

#include <cstdio>

namespace rocm_ck::host {
namespace {

/// Looks in the loaded file that holds `address` and in what it needs; for null, in every global
/// one.
void* symbolSeenFrom(const void* address, const char* name) {
    Dl_info info{};
    if (address != nullptr && ::dladdr(address, &info) == 0)
        return nullptr;
    void* library = ::dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr)
        return nullptr;
    void* symbol = ::dlsym(library, name);
    ::dlclose(library);
    return symbol;
}

/// From the HIP that gets the caller's kernels. That may have been loaded before this library, or
/// privately by dlopen, and in both cases RTLD_NEXT does not see it.
void* hipFunction(const void* caller, const char* name) {
    constexpr const char* kOnlyInHip = "__hipRegisterFunction";
    const void* hip = symbolSeenFrom(nullptr, kOnlyInHip);
    if (hip == nullptr && caller != nullptr)
        hip = symbolSeenFrom(caller, kOnlyInHip);
    else if (void* next = ::dlsym(RTLD_NEXT, name))
        return next;
    return hip != nullptr ? symbolSeenFrom(hip, name) : nullptr;
}

using Register = void** (*)(const void*);
using Unregister = void (*)(void**);

/// HIP reads a bundle when it first needs it, so that must last until it is unregistered.
struct Registration {
    Unregister unregister = nullptr;
    Wrapper wrapper;
    std::unique_ptr<BundleImage> bundle;
};

struct State {
    Supplier supplier;
    std::mutex mutex;
    std::multimap<void**, std::unique_ptr<Registration>> by_handle;
};

State& state() {
    static auto* const never_destroyed = new State;
    return *never_destroyed;
}

void** registerUnit(const Wrapper* wrapper) {
    const auto real = reinterpret_cast<Register>(hipFunction(wrapper, "__hipRegisterFatBinary"));
    if (real == nullptr)
        throw std::runtime_error("no HIP runtime is loaded");
    auto registration = std::make_unique<Registration>();
    registration->unregister =
        reinterpret_cast<Unregister>(hipFunction(wrapper, "__hipUnregisterFatBinary"));
    if (wrapper->magic == Wrapper::kSplit && wrapper->version == 1) {
        registration->bundle = state().supplier.bundleFor(*wrapper);
        registration->wrapper.pointer = std::bit_cast<std::uint64_t>(registration->bundle->data());
        wrapper = &registration->wrapper;
    }
    void** handle = real(wrapper);
    const std::scoped_lock lock(state().mutex);
    state().by_handle.emplace(handle, std::move(registration));
    return handle;
}

void** registerOrReport(const void* wrapper) noexcept {
    try {
        return registerUnit(static_cast<const Wrapper*>(wrapper));
    } catch (const std::exception& error) {
        std::fprintf(stderr, "rocm_ck: cannot register device code: %s\n", error.what());
        return nullptr;
    }
}

void unregisterUnit(void** handle) noexcept {
    std::unique_lock lock(state().mutex);
    const auto known = state().by_handle.extract(handle);
    lock.unlock();
    const Unregister real =
        known ? known.mapped()->unregister
              : reinterpret_cast<Unregister>(hipFunction(nullptr, "__hipUnregisterFatBinary"));
    if (real != nullptr)
        real(handle);
}

} // namespace
} // namespace rocm_ck::host

#pragma GCC visibility push(default)
extern "C" {

// What `split --link-shim` makes a binary call. The names are short to fit in the place of HIP's.
void** rocm_ck_reg(const void* wrapper) { return rocm_ck::host::registerOrReport(wrapper); }
void rocm_ck_un(void** handle) { rocm_ck::host::unregisterUnit(handle); }

// What it calls otherwise, when this library is preloaded.
// NOLINTBEGIN(bugprone-reserved-identifier)
void** __hipRegisterFatBinary(const void* wrapper) {
    return rocm_ck::host::registerOrReport(wrapper);
}
void __hipUnregisterFatBinary(void** handle) { rocm_ck::host::unregisterUnit(handle); }
// NOLINTEND(bugprone-reserved-identifier)
}
#pragma GCC visibility pop
