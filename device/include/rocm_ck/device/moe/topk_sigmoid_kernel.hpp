// Routing by sigmoid, a bias and groups.
#pragma once

#include <rocm_ck/device/activations.hpp>
#include <rocm_ck/device/export.hpp>
#include <rocm_ck/device/rowwise/keys.hpp>
#include <rocm_ck/ops/moe/topk_sigmoid_spec.hpp>

namespace rocm_ck::device {
namespace moe {

template <TopkSigmoidSpec Spec>
class Routing {
    static constexpr int kThreads = detail::moe::kRoutingThreads;
    static constexpr int kTeam = 1 << detail::moe::kRoutingShift;
    using Keys = rowwise::FloatKeys;
    using In = streaming::Line<Spec.dtype>;
    using Floats = streaming::Line<DataType::FP32>;

public:
    static constexpr KernelShape kShape{kThreads, rowwise::kWave,
                                        kThreads / kTeam * detail::moe::kMaxRouted * 4};

    ROCM_CK_DEVICE Routing(const detail::moe::RoutingParameters& args, char* lds)
        : args_(args), team_(detail::moe::kRoutingShift, nullptr),
          row_(smaller(team_.row(), args.rows - 1)), x_(In::row(args.x, row_)),
          ranks_(reinterpret_cast<std::uint32_t*>(lds) +
                 threadIndex() / kTeam * detail::moe::kMaxRouted) {}

    ROCM_CK_DEVICE void run() const {
        const Floats bias = Floats::whole(args_.bias);
#pragma unroll 4
        for (int col = team_.member(); col < args_.cols; col += kTeam)
            ranks_[col] = rowwise::rankOf(score(col) + (hasBias() ? bias.read<1>(col)[0] : 0));
        if (args_.top_groups < args_.groups)
            strikeOutGroups();

        const bool exists = team_.row() < args_.rows;
        const auto weights = Floats::row(args_.weights, row_);
        float sum = 0;
        // Each member keeps one result of a run of rounds, so that they store them side by side.
#pragma nounroll
        for (int run = 0; run < args_.k; run += kTeam) {
            int own = 0;
#pragma nounroll
            for (int round = 0; round < smaller(kTeam, args_.k - run); ++round)
                if (const int col = takeBest(); round == team_.member())
                    own = col;
            if (const int place = run + team_.member(); exists && place < args_.k) {
                const float weight = score(own);
                sum += weight;
                weights.write<1>(place, weight * args_.scale);
                streaming::Line<DataType::I32>::row(args_.indices, row_).store<1>(place, own);
            }
        }
        if (!args_.renormalize)
            return;
        // The small term is for scores that are all 0.
        const float inverse = reciprocal(acrossTeam(sum, rowwise::Plus{}) + 1e-20F);
#pragma nounroll
        for (int place = team_.member(); exists && place < args_.k; place += kTeam)
            weights.write<1>(place, weights.read<1>(place) * inverse);
    }

private:
    ROCM_CK_DEVICE bool hasBias() const { return args_.bias.ptr != nullptr; }

    ROCM_CK_DEVICE float score(int col) const { return sigmoid(x_.template read<1>(col)[0]); }

    template <class T, class Combine>
    ROCM_CK_DEVICE static T acrossTeam(T value, Combine combine) {
        return reduceByXor<rowwise::kWave>(value, kTeam, combine);
    }

    /// Member g judges group g.
    ROCM_CK_DEVICE void strikeOutGroups() const {
        const int size = args_.cols / args_.groups;
        const int group = team_.member();
        std::uint32_t best = 0;
        std::uint32_t second = 0;
        barrier();
        // Members begin at different places, and so in different banks.
        for (int i = 0, at = group % size; i < size && group < args_.groups; ++i) {
            const std::uint32_t rank = ranks_[group * size + at];
            second = rowwise::Greater{}(second, rank < best ? rank : best);
            best = rowwise::Greater{}(best, rank);
            at = at + 1 < size ? at + 1 : 0;
        }
        if (hasBias() && size > 1)
            best =
                rowwise::rankOf(Keys::value(Keys::of(best, 0)) + Keys::value(Keys::of(second, 0)));
        int better = 0;
#pragma nounroll
        for (int other = 0; other < args_.groups; ++other) {
            const std::uint32_t rank =
                shuffle<rowwise::kWave>(best, (threadIndex() & (rowwise::kWave - kTeam)) + other);
            better += int{Keys::of(rank, other) > Keys::of(best, group)};
        }
        const std::uint32_t kept = acrossTeam(std::uint32_t{better < args_.top_groups} << group,
                                              [](unsigned a, unsigned b) { return a | b; });
        barrier();
#pragma nounroll
        for (int col = team_.member(); col < args_.cols; col += kTeam)
            if ((kept >> col / size & 1) == 0)
                ranks_[col] = 0;
    }

    /// A member reads and strikes out only its own columns.
    ROCM_CK_DEVICE int takeBest() const {
        std::uint64_t best = 0;
#pragma unroll 4
        for (int col = team_.member(); col < args_.cols; col += kTeam)
            best = rowwise::Greater{}(best, Keys::of(ranks_[col], col));
        const int col = Keys::index(acrossTeam(best, rowwise::Greater{}));
        if (col % kTeam == team_.member())
            ranks_[col] = 0;
        return col;
    }

    const detail::moe::RoutingParameters& args_;
    rowwise::Team<kThreads> team_;
    int row_;
    In x_;
    std::uint32_t* ranks_; ///< of the scores with their bias; 0 for what cannot be chosen
};

} // namespace moe

template <TopkSigmoidSpec Spec>
struct KernelFor<Spec> {
    static constexpr KernelShape kShape = moe::Routing<Spec>::kShape;

    template <int Step>
    ROCM_CK_DEVICE static void run(const detail::moe::RoutingParameters& args, char* lds) {
        moe::Routing<Spec>(args, lds).run();
    }
};

} // namespace rocm_ck::device
