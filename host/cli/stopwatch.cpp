#include "cli/stopwatch.hpp"

#include "backend/vendors.hpp"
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

class GpuStopwatch final : public Stopwatch {
public:
    GpuStopwatch(SharedLibrary runtime, const TimingCalls& calls)
        : runtime_(std::move(runtime)), calls_(calls) {
        runtime_.call(calls_.create_stream, &stream_, 0U);
        for (void*& event : events_)
            runtime_.call(calls_.create_event, &event, 0U);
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
            runtime_.call(calls_.launch_graph, graph, stream_);
            record(round);
        }
        const double time = medianOf({since(0), since(1), since(2)});
        runtime_.call(calls_.destroy_instance, graph);
        return time / runs;
    }

private:
    void record(std::size_t event) const {
        runtime_.call(calls_.record_event, events_[event], stream_);
    }

    /// From one event to the next.
    double since(std::size_t event) const {
        float milliseconds = 0;
        runtime_.call(calls_.wait_for_event, events_[event + 1]);
        runtime_.call(calls_.elapsed_time, &milliseconds, events_[event], events_[event + 1]);
        return 1e6 * milliseconds;
    }

    void* capture(const Enqueue& work, int runs) const {
        void* graph = nullptr;
        void* executable = nullptr;
        runtime_.call(calls_.begin_capture, stream_, 0);
        for (int run = 0; run < runs; ++run)
            work(stream_);
        runtime_.call(calls_.end_capture, stream_, &graph);
        runtime_.call(calls_.instantiate_graph, &executable, graph, 0ULL);
        runtime_.call(calls_.destroy_graph, graph);
        return executable;
    }

    SharedLibrary runtime_;
    TimingCalls calls_;
    // These last until the command exits.
    void* stream_ = nullptr;
    std::array<void*, kRounds + 1> events_{};
};

} // namespace

std::unique_ptr<Stopwatch> Stopwatch::on(Device device) {
    if (device.id().backend == ROCM_CK_BACKEND_CPU)
        return std::make_unique<HostStopwatch>(device);
    const Vendor& vendor = vendorOf(device.id().backend);
    SharedLibrary runtime = vendor.open();
    if (void (*call)() = nullptr; !runtime.find(vendor.timing.instantiate_graph, call)) {
        printError(cat("warning: this ", vendor.title,
                       " has no graphs, so times include launching and waiting"));
        return std::make_unique<HostStopwatch>(device);
    }
    vendor.makeCurrent(runtime, device.id().ordinal);
    return std::make_unique<GpuStopwatch>(std::move(runtime), vendor.timing);
}

} // namespace rocm_ck::cli
