// Runs code through HIP's module API.
#include "backend/backend.hpp"
#include "backend/hip_library.hpp"
#include "base/environment.hpp"
#include "base/uncancellable.hpp"

#include <array>
#include <atomic>
#include <mutex>

namespace rocm_ck::host {
namespace {

constexpr int kHipOutOfMemory = 2;
constexpr int kHipNoDevice = 100;

/// On RDNA, HIP counts workgroup processors unless it is told not to. The driver's topology and
/// the target table count compute units.
int unitsPerMultiprocessor(const TargetId& target) {
    const std::string_view setting = environment("GPU_ENABLE_WGP_MODE").value_or("1");
    const bool pairs = setting == "true" || parseInteger<int>(trim(setting)).value_or(0) != 0;
    const bool is_rdna = target.processor.size() == std::string_view("gfx1100").size() &&
                         !target.processor.starts_with("gfx125");
    return pairs && is_rdna ? 2 : 1;
}

class HipBackend final : public Backend {
public:
    HipBackend() : hip_(HipLibrary::open()) {
        // Without a GPU, hipInit fails with a less telling code than the next call does.
        if (hip_.init != nullptr && hip_.init(0) != 0)
            clearError();
        int count = 0;
        if (const int status = hip_.getDeviceCount(&count); status == kHipNoDevice)
            clearError();
        else
            check(status, "hipGetDeviceCount");
        // HIP 5 tells its version only if it has a device.
        if (hip_.runtimeGetVersion(&runtime_version_) != 0)
            clearError();
        for (int device = 0; device < count; ++device)
            devices_.push_back(describe(device));
    }

    void* loadModule(int device, Bytes image) override {
        const OnDevice scope(*this, device);
        void* module = nullptr;
        check(hip_.moduleLoadData(&module, image.data()), "hipModuleLoadData");
        return module;
    }

    void unloadModule(int device, void* module) override {
        const OnDevice scope(*this, device);
        check(hip_.moduleUnload(module), "hipModuleUnload");
    }

    // Under another current device, some runtimes abort here.
    void* findFunction(int device, void* module, const Function& function) override {
        const OnDevice scope(*this, device);
        void* found = nullptr;
        check(hip_.moduleGetFunction(&found, module, function.symbol.c_str()),
              "hipModuleGetFunction");
        return found;
    }

    void launch(int device, void* function, const rocm_ck_launch_shape& shape, Bytes parameters,
                void* stream) override {
        const OnDevice scope(*this, device);
        std::size_t size = parameters.size();
        // HIP's keys for "buffer", "its size" and "end", in the one order that it accepts.
        std::array<std::uintptr_t, 5> extra = {1,
                                               reinterpret_cast<std::uintptr_t>(parameters.data()),
                                               2, reinterpret_cast<std::uintptr_t>(&size), 3};
        check(hip_.moduleLaunchKernel(function, shape.grid[0], shape.grid[1], shape.grid[2],
                                      shape.block[0], shape.block[1], shape.block[2],
                                      shape.dynamic_lds_bytes, stream, nullptr,
                                      size > 0 ? reinterpret_cast<void**>(extra.data()) : nullptr),
              "hipModuleLaunchKernel");
    }

    void* allocate(int device, std::size_t size) override {
        void* memory = nullptr;
        call(device, "hipMalloc", hip_.malloc, &memory, size);
        return memory;
    }

    void free(int device, void* memory) override { call(device, "hipFree", hip_.free, memory); }

    void copy(int device, void* to, const void* from, std::size_t size,
              CopyDirection direction) override {
        call(device, "hipMemcpy", hip_.memcpy, to, from, size,
             direction == CopyDirection::ToDevice ? 1 : 2);
    }

    void synchronize(int device, void* stream) override {
        call(device, "hipStreamSynchronize", hip_.streamSynchronize, stream);
    }

private:
    class OnDevice {
    public:
        OnDevice(const HipBackend& backend, int device) : hip_(backend.hip_), device_(device) {
            backend.check(hip_.getDevice(&previous_), "hipGetDevice");
            if (previous_ != device_)
                backend.check(hip_.setDevice(device_), "hipSetDevice");
        }
        ~OnDevice() {
            if (previous_ != device_)
                hip_.setDevice(previous_);
        }
        OnDevice(const OnDevice&) = delete;
        OnDevice& operator=(const OnDevice&) = delete;

    private:
        const HipLibrary& hip_;
        int device_;
        int previous_ = 0;
    };

    /// HIP 7 keeps an error until it is fetched, and the application would take ours for its own.
    void clearError() const {
        if (hip_.getLastError != nullptr)
            hip_.getLastError();
    }

    [[noreturn]] void fail(int status, const char* function) const {
        const char* name = hip_.getErrorName != nullptr ? hip_.getErrorName(status) : nullptr;
        clearError();
        throw Error(status == kHipOutOfMemory ? ROCM_CK_OUT_OF_MEMORY : ROCM_CK_RUNTIME_ERROR,
                    function, " failed with ", name != nullptr ? name : "error", " (", status,
                    ") in ", hip_.path);
    }

    void check(int status, const char* function) const {
        if (status != 0) [[unlikely]]
            fail(status, function);
    }

    template <class Pointer, class... Values>
    void call(int device, const char* name, Pointer function, Values... values) const {
        if (function == nullptr)
            throw Error(ROCM_CK_NO_RUNTIME, hip_.path, " lacks ", name);
        const OnDevice scope(*this, device);
        check(function(values...), name);
    }

    DeviceFacts describe(int device) const {
        constexpr std::size_t kNameSize = 256;
        // Far larger than either layout, in case a later runtime's has grown.
        alignas(16) std::array<char, 8192> properties{};
        check(hip_.getDeviceProperties(properties.data(), device), "hipGetDeviceProperties");
        const Bytes bytes(properties.data(), properties.size());
        Bytes name = bytes.substr(hip_.arch_name_offset, kNameSize);
        name = name.substr(0, name.find('\0'));
        const TargetId target = TargetId::tryParse(name).value_or(TargetId{printable(name), {}});
        return {target,
                load<int>(bytes, hip_.compute_units_offset) * unitsPerMultiprocessor(target)};
    }

    HipLibrary hip_;
};

// Never destroyed: at exit, HIP may be gone before us, and other threads may still be launching.
std::atomic<Backend*> running{nullptr};

} // namespace

Backend* runningHip() { return running.load(std::memory_order_acquire); }

Backend& startHip() {
    static std::mutex starting;
    if (runningHip() == nullptr) {
        const Uncancellable scope;
        const std::scoped_lock lock(starting);
        if (runningHip() == nullptr)
            running.store(new HipBackend, std::memory_order_release);
    }
    return *runningHip();
}

} // namespace rocm_ck::host
