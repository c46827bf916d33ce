// Runs code through the CUDA driver, in the primary contexts that the CUDA runtime uses too.
#include "backend/backend.hpp"
#include "backend/cuda_driver.hpp"
#include "base/uncancellable.hpp"
#include "object/elf.hpp"

#include <rocm_ck/im2col_map.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <deque>
#include <mutex>

namespace rocm_ck::host {
namespace {

constexpr int kCudaOutOfMemory = 2;
constexpr int kCudaNoDevice = 100;

constexpr int kMultiprocessors = 16;
constexpr int kCapabilityMajor = 75;
constexpr int kCapabilityMinor = 76;
constexpr int kMostSharedBytes = 97;

constexpr int kFunctionStaticShared = 1;
constexpr int kFunctionMaxDynamicShared = 8;

constexpr int kClusterDimensions = 4;
constexpr int kProgrammaticSerialization = 6;
constexpr int kPromoteTo128Bytes = 2;

class CudaBackend final : public Backend {
public:
    CudaBackend() : cuda_(CudaDriver::open()) {
        int count = 0;
        if (const int status = cuda_.init(0); status != kCudaNoDevice) {
            check(status, "cuInit");
            check(cuda_.deviceGetCount(&count), "cuDeviceGetCount");
        }
        check(cuda_.driverGetVersion(&runtime_version_), "cuDriverGetVersion");
        for (int ordinal = 0; ordinal < count; ++ordinal) {
            check(cuda_.deviceGet(&gpus_.emplace_back().handle, ordinal), "cuDeviceGet");
            const std::string processor = cat("sm_", attribute(ordinal, kCapabilityMajor),
                                              attribute(ordinal, kCapabilityMinor));
            devices_.push_back({{processor, {}}, attribute(ordinal, kMultiprocessors)});
        }
    }

    void* loadModule(int device, Bytes image) override {
        const BesideCapture scope(*this, device);
        const std::string terminated_ptx(hasElfMagic(image) ? Bytes{} : image);
        std::array<char, 1024> log{};
        // The options for "error log" and "its size".
        std::array options = {5, 6};
        std::array<std::uintptr_t, 2> values = {reinterpret_cast<std::uintptr_t>(log.data()),
                                                log.size() - 1};
        void* module = nullptr;
        const int status = cuda_.moduleLoadDataEx(
            &module, terminated_ptx.empty() ? image.data() : terminated_ptx.c_str(), options.size(),
            options.data(), reinterpret_cast<void**>(values.data()));
        if (status != 0)
            fail(status, "cuModuleLoadDataEx", trim(log.data()));
        return module;
    }

    void unloadModule(int device, void* module) override {
        const InContext scope(*this, device);
        check(cuda_.moduleUnload(module), "cuModuleUnload");
    }

    void* findFunction(int device, void* module, const Function& function) override {
        const BesideCapture scope(*this, device);
        void* found = nullptr;
        check(cuda_.moduleGetFunction(&found, module, function.symbol.c_str()),
              "cuModuleGetFunction");
        // A launch gets more than 48 KiB only if that was asked for. A plain kernel may want all.
        auto bytes = static_cast<int>(function.dynamic_lds_bytes);
        if (!function.symbol.starts_with(detail::kKernelPrefix)) {
            check(cuda_.funcGetAttribute(&bytes, kFunctionStaticShared, found),
                  "cuFuncGetAttribute");
            bytes = attribute(device, kMostSharedBytes) - bytes;
        }
        check(cuda_.funcSetAttribute(found, kFunctionMaxDynamicShared, bytes),
              "cuFuncSetAttribute");
        return found;
    }

    void launch(int device, void* function, const rocm_ck_launch_shape& shape, Bytes parameters,
                void* stream) override {
        const InContext scope(*this, device);
        std::size_t size = parameters.size();
        // The keys for "buffer", "its size" and "end".
        std::array<std::uintptr_t, 5> extra = {1,
                                               reinterpret_cast<std::uintptr_t>(parameters.data()),
                                               2, reinterpret_cast<std::uintptr_t>(&size), 0};
        check(cuda_.launchKernel(function, shape.grid[0], shape.grid[1], shape.grid[2],
                                 shape.block[0], shape.block[1], shape.block[2],
                                 shape.dynamic_lds_bytes, stream, nullptr,
                                 size > 0 ? reinterpret_cast<void**>(extra.data()) : nullptr),
              "cuLaunchKernel");
    }

    void launchMapped(int device, void* function, const rocm_ck_launch_shape& shape,
                      std::uint32_t cluster, Bytes parameter, void* stream) override {
        const InContext scope(*this, device);
        const std::array<CudaDriver::LaunchAttribute, 2> attributes = {
            {{kProgrammaticSerialization, {1}}, {kClusterDimensions, {cluster, 1, 1}}}};
        const CudaDriver::LaunchConfig config{shape, stream, attributes.data(),
                                              cluster > 1 ? 2U : 1U};
        // Not as a buffer: only the driver knows where a parameter with this alignment goes.
        void* address = const_cast<char*>(parameter.data());
        check(cuda_.launchKernelEx(&config, function, &address, nullptr), "cuLaunchKernelEx");
    }

    void encode(int device, std::span<detail::TensorMap> maps) override {
        if (cuda_.tensorMapEncodeTiled == nullptr || cuda_.tensorMapEncodeIm2col == nullptr ||
            cuda_.launchKernelEx == nullptr)
            throw Error(ROCM_CK_RUNTIME_ERROR, "tensor maps need the driver of CUDA 12 or later");
        const InContext scope(*this, device);
        for (detail::TensorMap& encoded : maps) {
            const detail::TensorMap map = encoded;
            if (map.ptr == nullptr)
                continue;
            // The driver's UINT8, UINT16, FLOAT32 and UINT64. Only adding looks at more than a
            // size.
            static constexpr std::array kTypes = {0, 1, 7, 4};
            const int type = kTypes.at(std::countr_zero(map.element_bytes));
            if (detail::Im2colMap::isIn(map)) {
                encodeIm2col(detail::Im2colMap::unpack(map), type, encoded);
                continue;
            }
            // The driver numbers swizzles from 32 bytes.
            const int swizzle = std::countr_zero(map.box[0] * map.element_bytes) - 4;
            static constexpr std::array<std::uint32_t, 4> kEveryElement = {1, 1, 1, 1};
            check(cuda_.tensorMapEncodeTiled(
                      &encoded, type, 4, map.ptr, map.lengths.data(), map.strides.data(),
                      map.box.data(), kEveryElement.data(), 0, swizzle, kPromoteTo128Bytes, 0),
                  "cuTensorMapEncodeTiled");
        }
    }

    void* allocate(int device, std::size_t size) override {
        const BesideCapture scope(*this, device);
        void* memory = nullptr;
        check(cuda_.memAlloc(&memory, size), "cuMemAlloc");
        return memory;
    }

    void free(int device, void* memory) override {
        const InContext scope(*this, device);
        check(cuda_.memFree(memory), "cuMemFree");
    }

    void copy(int device, void* to, const void* from, std::size_t size,
              CopyDirection direction) override {
        const InContext scope(*this, device);
        if (direction == CopyDirection::ToHost) {
            check(cuda_.memcpyDtoH(to, from, size), "cuMemcpyDtoH");
            return;
        }
        // This returns once the bytes are staged, which is before another stream could see them.
        check(cuda_.memcpyHtoD(to, from, size), "cuMemcpyHtoD");
        check(cuda_.streamSynchronize(nullptr), "cuStreamSynchronize");
    }

    void synchronize(int device, void* stream) override {
        const InContext scope(*this, device);
        check(cuda_.streamSynchronize(stream), "cuStreamSynchronize");
    }

private:
    struct Gpu {
        int handle = 0;
        std::atomic<void*> context{nullptr};
    };

    class InContext {
    public:
        InContext(CudaBackend& backend, int device) : cuda_(backend.cuda_) {
            void* const wanted = backend.contextOf(device);
            void* current = nullptr;
            backend.check(cuda_.ctxGetCurrent(&current), "cuCtxGetCurrent");
            pushed_ = current != wanted;
            if (pushed_)
                backend.check(cuda_.ctxPushCurrent(wanted), "cuCtxPushCurrent");
        }
        ~InContext() {
            if (void* popped = nullptr; pushed_)
                cuda_.ctxPopCurrent(&popped);
        }
        InContext(const InContext&) = delete;
        InContext& operator=(const InContext&) = delete;

    private:
        const CudaDriver& cuda_;
        bool pushed_ = false;
    };

    /// For calls that touch no stream, but that would end a capture in progress as "unsafe".
    class BesideCapture {
    public:
        BesideCapture(CudaBackend& backend, int device)
            : context_(backend, device), cuda_(backend.cuda_) {
            backend.check(cuda_.exchangeCaptureMode(&mode_), "cuThreadExchangeStreamCaptureMode");
        }
        ~BesideCapture() { cuda_.exchangeCaptureMode(&mode_); }
        BesideCapture(const BesideCapture&) = delete;
        BesideCapture& operator=(const BesideCapture&) = delete;

    private:
        static constexpr int kRelaxed = 2;
        InContext context_;
        const CudaDriver& cuda_;
        int mode_ = kRelaxed;
    };

    void encodeIm2col(const detail::Im2colMap& map, int type, detail::TensorMap& encoded) const {
        std::array<std::uint64_t, 5> lengths{};
        std::array<int, 3> lower{};
        std::array<int, 3> upper{};
        std::array<std::uint32_t, 5> steps = {1, 1, 1, 1, 1};
        std::ranges::copy(map.lengths, lengths.begin());
        std::ranges::copy(map.lower, lower.begin());
        std::ranges::copy(map.upper, upper.begin());
        std::copy_n(map.steps.begin(), map.rank - 2, steps.begin() + 1);
        const int swizzle = std::countr_zero(map.channels * map.element_bytes) - 4;
        check(cuda_.tensorMapEncodeIm2col(&encoded, type, map.rank, map.ptr, lengths.data(),
                                          map.strides.data(), lower.data(), upper.data(),
                                          map.channels, map.pixels, steps.data(), 0, swizzle,
                                          kPromoteTo128Bytes, 0),
              "cuTensorMapEncodeIm2col");
    }

    /// A context costs time and device memory, so only devices that are used get one. It is never
    /// released, so two threads that both retain it do no harm.
    void* contextOf(int device) {
        Gpu& gpu = gpus_[static_cast<std::size_t>(device)];
        void* context = gpu.context.load(std::memory_order_acquire);
        if (context == nullptr) [[unlikely]] {
            check(cuda_.primaryCtxRetain(&context, gpu.handle), "cuDevicePrimaryCtxRetain");
            gpu.context.store(context, std::memory_order_release);
        }
        return context;
    }

    int attribute(int device, int which) const {
        int value = 0;
        check(
            cuda_.deviceGetAttribute(&value, which, gpus_[static_cast<std::size_t>(device)].handle),
            "cuDeviceGetAttribute");
        return value;
    }

    [[noreturn]] void fail(int status, const char* function, std::string_view log = {}) const {
        const char* name = nullptr;
        cuda_.getErrorName(status, &name);
        throw Error(status == kCudaOutOfMemory ? ROCM_CK_OUT_OF_MEMORY : ROCM_CK_RUNTIME_ERROR,
                    function, " failed with ", name != nullptr ? name : "error", " (", status,
                    ") in ", cuda_.path, log.empty() ? "" : ": ", log);
    }

    void check(int status, const char* function) const {
        if (status != 0) [[unlikely]]
            fail(status, function);
    }

    CudaDriver cuda_;
    std::deque<Gpu> gpus_;
};

// Never destroyed, like HIP's.
std::atomic<Backend*> running_cuda{nullptr};

} // namespace

Backend* runningCuda() { return running_cuda.load(std::memory_order_acquire); }

Backend& startCuda() {
    static std::mutex starting;
    if (runningCuda() == nullptr) {
        const Uncancellable scope;
        const std::scoped_lock lock(starting);
        if (runningCuda() == nullptr)
            running_cuda.store(new CudaBackend, std::memory_order_release);
    }
    return *runningCuda();
}

} // namespace rocm_ck::host
