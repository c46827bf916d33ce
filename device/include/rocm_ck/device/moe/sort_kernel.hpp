// A stable counting sort. Each workgroup finds where one expert's choices begin, and lists them, so
// workgroups share nothing.
#pragma once

#include <rocm_ck/device/export.hpp>
#include <rocm_ck/device/moe/prefix_sum.hpp>
#include <rocm_ck/device/streaming/line.hpp>
#include <rocm_ck/ops/moe/sort_spec.hpp>

namespace rocm_ck::device {
namespace moe {

template <MoeSortSpec Spec>
class Sort {
    static constexpr int kThreads = detail::moe::kSortThreads;
    static constexpr int kWaves = kThreads / kWave;
    /// A byte marks each choice of a batch, and a thread lists 32 neighbours.
    static constexpr int kBatch = 32 * kThreads;

    struct Shared {
        std::uint8_t marks[kBatch];
        unsigned of_waves[kWaves];
    };

    struct Scan {
        int before; ///< this thread
        int total;
    };

public:
    static constexpr KernelShape kShape{kThreads, kWave, sizeof(Shared)};

    ROCM_CK_DEVICE Sort(const detail::moe::SortParameters& args, char* lds)
        : args_(args), shared_(*reinterpret_cast<Shared*>(lds)) {}

    ROCM_CK_DEVICE void run() const {
        const int own = blockIndex();
        int earlier = 0;
        forEachChoice(0, args_.choices,
                      [&](int, int expert) ROCM_CK_DETAIL_INLINE { earlier += int{expert < own}; });
        int first = scan(earlier).total;
        if (threadIndex() == 0)
            args_.offsets[own] = first;
#pragma nounroll
        for (int batch = 0; batch < args_.choices; batch += kBatch) {
            forEachChoice(batch, smaller(batch + kBatch, args_.choices),
                          [&](int choice, int expert) ROCM_CK_DETAIL_INLINE {
                              shared_.marks[choice - batch] = expert == own;
                          });
            barrier();
            const unsigned marks = ownMarks(args_.choices - batch);
            // AMD's emulator drops an addition that has been fused with the count.
            const Scan found = scan(unhoisted(__builtin_popcount(marks)));
            list(batch + 32 * threadIndex(), marks, first + found.before);
            first += found.total;
        }
    }

private:
    /// Calls `visit(choice, expert)` for this thread's share. An id that is not local counts as an
    /// expert after the last.
    template <class Visit>
    ROCM_CK_DEVICE void forEachChoice(int begin, int end, Visit visit) const {
        constexpr int kAtOnce = 8;
        const auto [row_stride, stride] = args_.ids.strides;
        const auto ids = streaming::Line<Spec.id_dtype>::of(args_.ids, 0, 1);
        const auto topk = static_cast<unsigned>(args_.topk);
        const bool is_packed = stride == 1 && row_stride == topk;
#pragma nounroll
        for (int first = begin + threadIndex(); first < end; first += kAtOnce * kThreads) {
            Stored<Spec.id_dtype> loaded[kAtOnce];
            unrolled<kAtOnce>([&](int i) {
                const auto choice = static_cast<unsigned>(smaller(first + i * kThreads, end - 1));
                long_index_t offset = choice;
                if (!is_packed) {
                    keepBranch();
                    offset = choice / topk * row_stride + choice % topk * stride;
                }
                loaded[i] = ids.data[offset];
            });
            unrolled<kAtOnce>([&](int i) {
                const std::uint64_t local = static_cast<std::uint64_t>(loaded[i]) -
                                            static_cast<std::uint64_t>(args_.first_expert);
                const bool is_local = local < static_cast<unsigned>(args_.experts);
                if (first + i * kThreads < end)
                    visit(first + i * kThreads, is_local ? static_cast<int>(local) : args_.experts);
            });
        }
    }

    /// As bits. Only the first `count` bytes have been written.
    ROCM_CK_DEVICE unsigned ownMarks(int count) const {
        const int first = 32 * threadIndex();
        const auto words =
            __builtin_bit_cast(Vector<unsigned, 8>, loadVector<32>(shared_.marks + first));
        unsigned bits = 0;
        // The product has the lowest bits of all four bytes side by side, in its top one.
        unrolled<8>([&](int i) { bits |= (words[i] & 0x01010101) * 0x01020408 >> 24 << 4 * i; });
        return count - first >= 32 ? bits : bits & ~(~0U << larger(count - first, 0));
    }

    /// It has one barrier, and needs another before the next call.
    ROCM_CK_DEVICE Scan scan(int count) const {
        const int wave = threadIndex() / kWave;
        Scan sums{static_cast<int>(prefixSum(count)), 0};
        if (threadIndex() % kWave == kWave - 1)
            shared_.of_waves[wave] = sums.before + count;
        barrier();
        unrolled<kWaves>([&](int other) {
            const auto more = static_cast<int>(shared_.of_waves[other]);
            sums.before += other < wave ? more : 0;
            sums.total += more;
        });
        return sums;
    }

    ROCM_CK_DEVICE void list(int first_choice, unsigned marks, int place) const {
#pragma nounroll
        for (; marks != 0; marks &= marks - 1, ++place) {
            const int choice = first_choice + __builtin_ctz(marks);
            args_.sorted[place] = choice;
            if (args_.places != nullptr)
                args_.places[choice] = blockIndex() < args_.experts ? place : -1;
        }
    }

    const detail::moe::SortParameters& args_;
    Shared& shared_;
};

} // namespace moe

template <MoeSortSpec Spec>
struct KernelFor<Spec> {
    static constexpr KernelShape kShape = moe::Sort<Spec>::kShape;

    template <int Step>
    ROCM_CK_DEVICE static void run(const detail::moe::SortParameters& args, char* lds) {
        moe::Sort<Spec>(args, lds).run();
    }
};

} // namespace rocm_ck::device
