// Stands between split binaries and a HIP runtime that knows only fat ones. These functions run
// from other libraries' constructors and destructors, so nothing here has either.
#include "split/shim/supplier.hpp"
#include "split/wrapper.hpp"

#include <dlfcn.h>

#include <cstdio>

namespace rocm_ck::host {
namespace {

/// Looks in the loaded file that holds `address` and in what it needs; for null, in every global
/// one.
void* symbolSeenFrom(const void* address, const char* name) {
    const std::optional<std::string> file = address != nullptr ? loadedFileAt(address) : "";
    if (!file)
        return nullptr;
    void* library = ::dlopen(file->empty() ? nullptr : file->c_str(), RTLD_LAZY | RTLD_NOLOAD);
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

/// What a binary's units share. HIP reads a bundle when it first needs it, so this must last until
/// the last of them is unregistered.
struct Binary {
    Register real_register = nullptr;
    Unregister real_unregister = nullptr;
    std::unique_ptr<Supplier> supplier; ///< null for a fat binary, or one whose marker is unusable
};

struct Registration {
    std::shared_ptr<Binary> binary;
    Wrapper wrapper;
};

struct State {
    std::mutex mutex;
    std::map<std::uint64_t, std::weak_ptr<Binary>> by_marker;
    std::multimap<void**, std::unique_ptr<Registration>> by_handle;
};

State& state() {
    static auto* const never_destroyed = new State;
    return *never_destroyed;
}

bool isSplit(const Wrapper& wrapper) {
    return wrapper.magic == Wrapper::kSplit && wrapper.version == 1;
}

std::shared_ptr<Binary> binaryOf(const Wrapper& wrapper) {
    if (isSplit(wrapper)) {
        const std::scoped_lock lock(state().mutex);
        if (std::shared_ptr<Binary> known = state().by_marker[wrapper.pointer].lock())
            return known;
    }
    auto binary = std::make_shared<Binary>();
    binary->real_register =
        reinterpret_cast<Register>(hipFunction(&wrapper, "__hipRegisterFatBinary"));
    binary->real_unregister =
        reinterpret_cast<Unregister>(hipFunction(&wrapper, "__hipUnregisterFatBinary"));
    if (binary->real_register == nullptr)
        throw std::runtime_error("no HIP runtime is loaded");
    if (!isSplit(wrapper))
        return binary;
    try {
        binary->supplier = std::make_unique<Supplier>(std::bit_cast<const void*>(wrapper.pointer));
    } catch (const Error& error) {
        reportOnce(error.what());
    }
    const std::scoped_lock lock(state().mutex);
    state().by_marker[wrapper.pointer] = binary;
    return binary;
}

void** registerUnit(const Wrapper* wrapper) {
    auto registration = std::make_unique<Registration>(Registration{binaryOf(*wrapper), {}});
    const Binary& binary = *registration->binary;
    if (isSplit(*wrapper)) {
        registration->wrapper.pointer = std::bit_cast<std::uint64_t>(
            binary.supplier ? binary.supplier->bundleFor(wrapper->index) : Supplier::emptyBundle());
        wrapper = &registration->wrapper;
    }
    void** handle = binary.real_register(wrapper);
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
        known ? known.mapped()->binary->real_unregister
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
