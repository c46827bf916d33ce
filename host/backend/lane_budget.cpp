#include "backend/lane_budget.hpp"

#include "base/parallel.hpp"

#include <rocm_ck/family.hpp>

namespace rocm_ck::host {
namespace {

struct Budget {
    static constexpr std::uint64_t kMostLanes = 16384;

    std::mutex
        turnstile; ///< held while waiting, so that small workgroups cannot starve a large one
    std::mutex mutex;
    std::condition_variable returned;
    // More than every core can run would only take memory.
    std::uint64_t free_lanes =
        std::min(kMostLanes, std::uint64_t{2} * availableCores() * kMaxWorkgroupSize);
};

Budget& budget() {
    static auto* const never_destroyed = new Budget;
    return *never_destroyed;
}

unsigned reserve(std::uint64_t lanes, std::uint64_t wanted) {
    const std::scoped_lock turn(budget().turnstile);
    std::unique_lock lock(budget().mutex);
    budget().returned.wait(lock, [&] { return budget().free_lanes >= lanes; });
    const std::uint64_t granted = std::min(wanted, budget().free_lanes / lanes);
    budget().free_lanes -= granted * lanes;
    return static_cast<unsigned>(granted);
}

} // namespace

LaneReservation::LaneReservation(std::uint64_t lanes_per_workgroup, std::uint64_t wanted)
    : lanes_per_workgroup_(lanes_per_workgroup), workgroups_(reserve(lanes_per_workgroup, wanted)) {
}

LaneReservation::~LaneReservation() {
    const std::scoped_lock lock(budget().mutex);
    budget().free_lanes += workgroups_ * lanes_per_workgroup_;
    budget().returned.notify_one();
}

} // namespace rocm_ck::host
