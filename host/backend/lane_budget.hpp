// Bounds the lanes that exist at once on `cpu`, over all threads of the process. Each has a stack
// of two mappings, and a process may have only about 65,000 mappings.
#pragma once

#include <cstdint>

namespace rocm_ck::host {

class LaneReservation {
public:
    /// Waits its turn for room for one workgroup, and takes up to `wanted` if they are free.
    LaneReservation(std::uint64_t lanes_per_workgroup, std::uint64_t wanted);
    ~LaneReservation();
    LaneReservation(const LaneReservation&) = delete;
    LaneReservation& operator=(const LaneReservation&) = delete;

    unsigned workgroups() const { return workgroups_; }

private:
    std::uint64_t lanes_per_workgroup_;
    unsigned workgroups_;
};

} // namespace rocm_ck::host
