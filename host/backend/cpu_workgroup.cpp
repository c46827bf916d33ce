#include "backend/cpu_workgroup.hpp"

#include "backend/cpu_module.hpp"
#include "backend/lane_budget.hpp"
#include "base/environment.hpp"
#include "base/parallel.hpp"
#include "base/uncancellable.hpp"

#include <rocm_ck/kernel_descriptor.hpp>
#include <rocm_ck/target_table.hpp>

#include <boost/context/fiber.hpp>
#include <sys/mman.h>

#include <array>
#include <atomic>
#include <system_error>

namespace rocm_ck::host {
namespace {

namespace context = boost::context;

constexpr std::size_t kStackSize = 256 << 10;
constexpr auto kLdsBytes = static_cast<std::size_t>(targetInfo(GpuTarget::cpu).ldsBytes());

/// Hands a fiber a stack that outlives it.
struct BorrowedStack {
    char* top;
    context::stack_context allocate() const {
        context::stack_context stack;
        stack.size = kStackSize - Mapping::pageSize();
        stack.sp = top;
        return stack;
    }
    static void deallocate(context::stack_context&) {}
};

/// Each lane runs alone until it has to wait. So a missing barrier gives a wrong answer every time,
/// not now and then as on a GPU.
class Workgroup {
public:
    Workgroup(CpuEntry entry, const rocm_ck_launch_shape& shape, const void* parameters)
        : entry_(entry), parameters_(parameters),
          lanes_(std::size_t{shape.block[0]} * shape.block[1] * shape.block[2]),
          stacks_(lanes_.size() * kStackSize), lds_(kLdsBytes) {
        // Before any helper starts. In glibc before 2.35, the first use of a library's thread-local
        // data takes a lock that the launching thread holds if it is inside dlopen.
        current = this;
        for (std::uint32_t i = 0; i < lanes_.size(); ++i) {
            stacks_.protect(i * kStackSize, 1, PROT_NONE);
            lanes_[i].visible = {{i % shape.block[0], i / shape.block[0] % shape.block[1],
                                  i / shape.block[0] / shape.block[1]},
                                 {shape.block[0], shape.block[1], shape.block[2]},
                                 {},
                                 {shape.grid[0], shape.grid[1], shape.grid[2]},
                                 lds_.data()};
        }
    }

    void run(std::uint64_t block) {
        for (std::size_t i = 0; i < lanes_.size(); ++i)
            start(i, block);
        for (bool waiting = true; waiting;) {
            for (running_ = 0; running_ < lanes_.size(); ++running_)
                if (Lane& lane = lanes_[running_]; lane.state == State::Ready)
                    lane.fiber = std::move(lane.fiber).resume();
            // Lanes at a barrier stay there for as long as others are still exchanging values.
            waiting = wake(State::Exchanging) || wake(State::AtBarrier);
        }
    }

    static const detail::CpuLane* lane() { return &current->lanes_[current->running_].visible; }
    static void barrier() { current->wait(State::AtBarrier); }

    /// Yields the value that thread `source` of the same wave passed.
    static std::uint32_t exchange(std::uint32_t value, std::uint32_t source) {
        Workgroup& group = *current;
        Lane& own = group.lanes_[group.running_];
        // Two slots, because the source may reach its next exchange before this lane has read.
        const unsigned slot = own.exchanges++ % 2;
        own.offered[slot] = value;
        group.wait(State::Exchanging);
        return source < group.lanes_.size() ? group.lanes_[source].offered[slot] : 0;
    }

private:
    enum class State : std::uint8_t { Ready, AtBarrier, Exchanging, Done };

    struct Lane {
        detail::CpuLane visible{};
        State state = State::Done;
        context::fiber fiber;
        context::fiber scheduler;
        unsigned exchanges = 0;
        std::array<std::uint32_t, 2> offered{};
    };

    void start(std::size_t index, std::uint64_t block) {
        Lane& lane = lanes_[index];
        for (int axis = 0; axis < 3; ++axis) {
            lane.visible.block[axis] = static_cast<std::uint32_t>(block % lane.visible.grid[axis]);
            block /= lane.visible.grid[axis];
        }
        lane.state = State::Ready;
        lane.exchanges = 0;
        lane.fiber = context::fiber(std::allocator_arg,
                                    BorrowedStack{stacks_.data() + (index + 1) * kStackSize},
                                    [this, &lane](context::fiber&& scheduler) {
                                        lane.scheduler = std::move(scheduler);
                                        entry_(parameters_);
                                        lane.state = State::Done;
                                        return std::move(lane.scheduler);
                                    });
    }

    void wait(State state) {
        Lane& lane = lanes_[running_];
        lane.state = state;
        lane.scheduler = std::move(lane.scheduler).resume();
    }

    bool wake(State state) {
        bool any = false;
        for (Lane& lane : lanes_)
            if (lane.state == state) {
                lane.state = State::Ready;
                any = true;
            }
        return any;
    }

    static inline thread_local Workgroup* current = nullptr;

    CpuEntry entry_;
    const void* parameters_;
    std::vector<Lane> lanes_;
    std::size_t running_ = 0;
    Mapping stacks_;
    Mapping lds_;
};

} // namespace

void runCpuGrid(CpuEntry entry, const rocm_ck_launch_shape& shape, const void* parameters) {
    const std::uint64_t blocks = std::uint64_t{shape.grid[0]} * shape.grid[1] * shape.grid[2];
    const std::uint64_t lanes = std::uint64_t{shape.block[0]} * shape.block[1] * shape.block[2];
    const Uncancellable scope;
    const LaneReservation room(lanes, std::min<std::uint64_t>(blocks, availableCores()));
    std::atomic<std::uint64_t> next{0};
    const auto runBlocks = [&](Workgroup& group) {
        for (std::uint64_t block = next++; block < blocks; block = next++)
            group.run(block);
    };
    Workgroup own(entry, shape, parameters);
    // Helpers only save time, so a process that has no thread or memory for one does without.
    std::vector<std::jthread> helpers;
    try {
        while (helpers.size() + 1 < room.workgroups())
            helpers.emplace_back([&] {
                try {
                    Workgroup group(entry, shape, parameters);
                    runBlocks(group);
                } catch (const std::exception&) { // NOLINT(*-empty-catch): it took no block
                }
            });
    } catch (const std::system_error& error) {
        logDebug("running on fewer threads: ", error.what());
    }
    runBlocks(own);
}

void* cpuPrimitive(std::string_view name) {
    if (name == "rocm_ck_cpu_lane")
        return reinterpret_cast<void*>(Workgroup::lane);
    if (name == "rocm_ck_cpu_barrier")
        return reinterpret_cast<void*>(Workgroup::barrier);
    if (name == "rocm_ck_cpu_exchange")
        return reinterpret_cast<void*>(Workgroup::exchange);
    return nullptr;
}

} // namespace rocm_ck::host
