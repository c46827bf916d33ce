// Times work on a device, by the device's own clock where it has one.
#pragma once

#include <rocm_ck/device_buffer.hpp>

#include <functional>
#include <memory>

namespace rocm_ck::cli {

class Stopwatch {
public:
    using Enqueue = std::function<void(void* stream)>;

    /// Makes the device current on this thread.
    static std::unique_ptr<Stopwatch> on(Device device);
    virtual ~Stopwatch() = default;
    Stopwatch(const Stopwatch&) = delete;
    Stopwatch& operator=(const Stopwatch&) = delete;

    /// Nanoseconds for one run, with whatever it costs to start it.
    virtual double once(const Enqueue& work) = 0;
    /// Nanoseconds for each of many runs that follow one another. `rough` is what once() gave.
    virtual double steady(const Enqueue& work, double rough) = 0;
    /// The same, after a run that pays for whatever is loaded on first use.
    double warmed(const Enqueue& work) {
        once(work);
        return steady(work, once(work));
    }

protected:
    Stopwatch() = default;
};

} // namespace rocm_ck::cli
