#include "cli/stopwatch.hpp"

#include "backend/cuda_driver.hpp"
#include "backend/hip_library.hpp"
#include "cli/output.hpp"

#include <algorithm>
#include <array>
#include <chrono>

namespace rocm_ck::cli {

using namespace host;

namespace {

constexpr std::size_t kRounds = 3;

double medianOf(std::array<double, kRounds> times) {
    std::ranges::sort(times);
    return times[kRounds / 2];
}

class HostStopwatch final : public Stopwatch {
public:
    explicit HostStopwatch(Device device) : device_(device) {}

    double once(const Enqueue& work) override {
        const auto start = std::chrono::steady_clock::now();
        work(nullptr);
        device_.synchronize().orThrow();
        return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start)
            .count();
    }

    double steady(const Enqueue& work, double rough) override {
        return medianOf({rough, once(work), once(work)});
    }

private:
    Device device_;
};

/// HIP and the CUDA driver have these calls in common, but for their names.
class GpuStopwatch final : public Stopwatch {
public:
    explicit GpuStopwatch(Device device) : is_cuda_(device.id().backend == ROCM_CK_BACKEND_CUDA) {
        if (is_cuda_) {
            library_ = static_cast<const SharedLibrary&>(CudaDriver::open());
            int handle = 0;
            void* context = nullptr;
            call("cuDeviceGet", &handle, device.id().ordinal);
            call("cuDevicePrimaryCtxRetain", &context, handle);
            call("cuCtxPushCurrent_v2", context);
        } else {
            library_ = static_cast<const SharedLibrary&>(HipLibrary::open());
            call("hipSetDevice", device.id().ordinal);
        }
        call(either("cuStreamCreate", "hipStreamCreateWithFlags"), &stream_, 0U);
        for (void*& event : events_)
            call(either("cuEventCreate", "hipEventCreateWithFlags"), &event, 0U);
    }

    double once(const Enqueue& work) override {
        record(0);
        work(stream_);
        record(1);
        return since(0);
    }

    // Launched one by one, short kernels would show only how fast the host can launch.
    double steady(const Enqueue& work, double rough) override {
        constexpr double kNanosecondsInARound = 400'000;
        constexpr double kMostRuns = 32;
        const int runs = static_cast<int>(
            std::clamp(kNanosecondsInARound / std::max(rough, 1.0), 1.0, kMostRuns));
        void* const graph = capture(work, runs);
        // The first replay keeps the device busy while the others are queued.
        for (std::size_t round = 0; round <= kRounds; ++round) {
            call(either("cuGraphLaunch", "hipGraphLaunch"), graph, stream_);
            record(round);
        }
        const double time = medianOf({since(0), since(1), since(2)});
        call(either("cuGraphExecDestroy", "hipGraphExecDestroy"), graph);
        return time / runs;
    }

private:
    const char* either(const char* cuda, const char* hip) const { return is_cuda_ ? cuda : hip; }

    /// The values must have exactly the types of the function's parameters.
    template <class... Values>
    void call(const char* name, Values... values) const {
        int (*function)(Values...) = nullptr;
        library_.require(name, function);
        if (const int status = function(values...); status != 0)
            throw Error(ROCM_CK_RUNTIME_ERROR, name, " failed with error ", status, " in ",
                        library_.path);
    }

    void record(std::size_t event) const {
        call(either("cuEventRecord", "hipEventRecord"), events_[event], stream_);
    }

    /// From one event to the next.
    double since(std::size_t event) const {
        float milliseconds = 0;
        call(either("cuEventSynchronize", "hipEventSynchronize"), events_[event + 1]);
        call(either("cuEventElapsedTime", "hipEventElapsedTime"), &milliseconds, events_[event],
             events_[event + 1]);
        return 1e6 * milliseconds;
    }

    void* capture(const Enqueue& work, int runs) const {
        void* graph = nullptr;
        void* executable = nullptr;
        call(either("cuStreamBeginCapture_v2", "hipStreamBeginCapture"), stream_, 0);
        for (int run = 0; run < runs; ++run)
            work(stream_);
        call(either("cuStreamEndCapture", "hipStreamEndCapture"), stream_, &graph);
        call(either("cuGraphInstantiateWithFlags", "hipGraphInstantiateWithFlags"), &executable,
             graph, 0ULL);
        call(either("cuGraphDestroy", "hipGraphDestroy"), graph);
        return executable;
    }

    bool is_cuda_;
    SharedLibrary library_;
    // These last until the command exits.
    void* stream_ = nullptr;
    std::array<void*, kRounds + 1> events_{};
};

} // namespace

std::unique_ptr<Stopwatch> Stopwatch::on(Device device) {
    if (device.id().backend == ROCM_CK_BACKEND_CPU)
        return std::make_unique<HostStopwatch>(device);
    if (void (*call)() = nullptr; device.id().backend == ROCM_CK_BACKEND_HIP &&
                                  !HipLibrary::open().find("hipGraphInstantiateWithFlags", call)) {
        printError("warning: this HIP has no graphs, so times include launching and waiting");
        return std::make_unique<HostStopwatch>(device);
    }
    return std::make_unique<GpuStopwatch>(device);
}

} // namespace rocm_ck::cli
