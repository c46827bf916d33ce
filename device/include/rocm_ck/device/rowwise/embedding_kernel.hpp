// Weighted sums of a table's rows, added in the order of their indices.
#pragma once

#include <rocm_ck/device/export.hpp>
#include <rocm_ck/device/rowwise/team.hpp>
#include <rocm_ck/ops/rowwise/embedding_spec.hpp>

namespace rocm_ck::device {
namespace rowwise {

using detail::rowwise::EmbeddingParameters;

template <EmbeddingSpec Spec>
struct Embedding {
    static constexpr int kWidth = detail::rowwise::widthOf(Spec.dtype);
    static constexpr int kThreads = detail::rowwise::kEmbeddingThreads;
    static constexpr KernelShape kShape{kThreads, kWave};
    using In = Line<Spec.dtype>;

    template <int Step>
    ROCM_CK_DEVICE static void run(const EmbeddingParameters& args, char*) {
        const Team<kThreads> team(args.shift, nullptr);
        if (team.row() >= args.rows)
            return;
        if ((args.cols | args.table.strides[0]) % kWidth == 0 &&
            In::row(args.table, 0).template fits<kWidth>() &&
            In::row(args.y, team.row()).template fits<kWidth>())
            addUp<kWidth, 4>(args, team);
        else
            addUp<1, 1>(args, team);
    }

private:
    /// `AtOnce` rows are loaded before any is added.
    template <int Width, int AtOnce>
    ROCM_CK_DEVICE static void addUp(const EmbeddingParameters& args, const Team<kThreads>& team) {
        const auto indices = Line<DataType::I32>::row(args.indices, team.row());
        const auto weights = Line<DataType::FP32>::row(args.weights, team.row());
#pragma nounroll
        for (int col = (blockIndex(1) * team.size() + team.member()) * Width; col < args.cols;
             col += args.slices * team.size() * Width) {
            // Only -0 leaves every number as it is.
            Floats<Width> sum = args.k > 0 ? -0.0F : 0.0F;
#pragma nounroll
            for (int first = 0; first < args.k; first += AtOnce) {
                int chosen[AtOnce];
                float factors[AtOnce];
                Vector<typename In::Element, Width> rows[AtOnce] = {};
                unrolled<AtOnce>([&](int i) {
                    const int j = smaller(first + i, args.k - 1);
                    chosen[i] = indices.template load<1>(j)[0];
                    factors[i] = args.weights.ptr != nullptr ? weights.template read<1>(j)[0] : 1;
                });
                unrolled<AtOnce>([&](int i) {
                    if (first + i < args.k && chosen[i] >= 0 && chosen[i] < args.entries)
                        rows[i] = In::row(args.table, chosen[i]).template load<Width>(col);
                    else
                        factors[i] = 0;
                });
                unrolled<AtOnce>([&](int i) {
                    if (first + i < args.k)
                        sum += In::template widened<Width>(rows[i]) * factors[i];
                });
            }
            In::row(args.y, team.row()).template write<Width>(col, sum);
        }
    }
};

} // namespace rowwise

template <EmbeddingSpec Spec>
struct KernelFor<Spec> : rowwise::Embedding<Spec> {};

} // namespace rocm_ck::device
