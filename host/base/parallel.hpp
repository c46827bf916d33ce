// Work on all cores whose outcome does not depend on how many there are.
#pragma once

#include <sched.h>

#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <map>
#include <mutex>
#include <thread>
#include <variant>
#include <vector>

namespace rocm_ck::host {

/// The cores that this process may use, which on a cluster are often few of the machine's.
inline unsigned availableCores() {
    cpu_set_t cores;
    if (::sched_getaffinity(0, sizeof cores, &cores) == 0)
        return static_cast<unsigned>(CPU_COUNT(&cores));
    return std::max(1U, std::thread::hardware_concurrency());
}

/// Runs `produce(i)` for i below `count` on `threads` threads, and `consume(i, result)` in order of
/// i, one at a time. The `weight(i)` of jobs between the two stays within `budget`, except that one
/// job may always run. Of several failures, the one with the lowest i is thrown.
template <class Weight, class Produce, class Consume>
void runInOrder(std::size_t count, unsigned threads, std::uint64_t budget, Weight weight,
                Produce produce, Consume consume) {
    using Outcome = std::variant<std::exception_ptr, decltype(produce(count))>;
    std::mutex mutex;
    std::condition_variable room;
    std::map<std::size_t, Outcome> finished;
    std::size_t started = 0;
    std::size_t consumed = 0;
    std::uint64_t in_flight = 0;
    std::exception_ptr failure;

    const auto consumeReady = [&](std::unique_lock<std::mutex>& lock) {
        // Extracting the next job makes this thread the only consumer until `consumed` moves on.
        while (auto ready = finished.extract(consumed)) {
            lock.unlock();
            if (ready.mapped().index() == 0)
                std::rethrow_exception(std::get<0>(ready.mapped()));
            consume(ready.key(), std::move(std::get<1>(ready.mapped())));
            lock.lock();
            in_flight -= weight(consumed++);
            room.notify_all();
        }
    };
    const auto runJobs = [&] {
        std::unique_lock lock(mutex);
        for (;;) {
            room.wait(lock, [&] {
                return failure || started == count || started == consumed ||
                       in_flight + weight(started) <= budget;
            });
            if (failure || started == count)
                return;
            const std::size_t job = started++;
            in_flight += weight(job);
            lock.unlock();
            Outcome outcome;
            try {
                outcome.template emplace<1>(produce(job));
            } catch (...) {
                outcome.template emplace<0>(std::current_exception());
            }
            lock.lock();
            finished.emplace(job, std::move(outcome));
            consumeReady(lock);
        }
    };
    const auto work = [&] {
        try {
            runJobs();
        } catch (...) {
            const std::scoped_lock lock(mutex);
            failure = std::current_exception();
            room.notify_all();
        }
    };
    {
        std::vector<std::jthread> helpers;
        while (helpers.size() + 1 < std::min<std::size_t>(threads, count))
            helpers.emplace_back(work);
        work();
    }
    if (failure)
        std::rethrow_exception(failure);
}

} // namespace rocm_ck::host
