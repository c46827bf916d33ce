// Runs `cpu` code. Device memory is ordinary memory, and every launch is synchronous.
#include "backend/backend.hpp"
#include "backend/cpu_module.hpp"
#include "backend/cpu_workgroup.hpp"
#include "base/parallel.hpp"

namespace rocm_ck::host {
namespace {

class CpuBackend final : public Backend {
public:
    CpuBackend() { devices_.push_back({TargetId{"cpu", {}}, static_cast<int>(availableCores())}); }

    void* loadModule(int, Bytes image) override { return new CpuModule(image); }
    void unloadModule(int, void* module) override { delete static_cast<CpuModule*>(module); }

    void* findFunction(int, void* module, const Function& function) override {
        const bool has_schema = function.symbol.starts_with(detail::kKernelPrefix);
        void* entry = static_cast<CpuModule*>(module)->find(
            cat(has_schema ? "" : detail::kCpuEntryPrefix, function.symbol));
        if (entry == nullptr)
            throw Malformed("the cpu code has no entry point for '", function.symbol, "'");
        return entry;
    }

    void launch(int, void* function, const rocm_ck_launch_shape& shape, Bytes parameters,
                void*) override {
        runCpuGrid(reinterpret_cast<CpuEntry>(function), shape, parameters.data());
    }

    void* allocate(int, std::size_t size) override {
        constexpr std::size_t kAlignmentOfGpus = 256;
        void* memory = nullptr;
        if (::posix_memalign(&memory, kAlignmentOfGpus, size) != 0)
            throw std::bad_alloc();
        return memory;
    }

    void free(int, void* memory) override { std::free(memory); }

    void copy(int, void* to, const void* from, std::size_t size, CopyDirection) override {
        std::memcpy(to, from, size);
    }

    void synchronize(int, void*) override {}
};

} // namespace

Backend& cpuBackend() {
    static Backend* const backend = new CpuBackend; // never destroyed, like HIP's
    return *backend;
}

} // namespace rocm_ck::host
