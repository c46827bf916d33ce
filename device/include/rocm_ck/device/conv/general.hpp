// ConvMethod::General: the sources and the writer of each direction, for the tile engine.
#pragma once

#include <rocm_ck/device/conv/features.hpp>
#include <rocm_ck/device/conv/weight_gradient.hpp>
#include <rocm_ck/device/tile/epilogue.hpp>
#include <rocm_ck/device/tile/indexed_operand.hpp>

namespace rocm_ck::device::conv {

/// Windows times filter. The filter lies along k forward, and across it for the data's gradient.
template <auto Spec>
struct GeneralFeatures {
    static constexpr DataType kType = Spec.dtype;
    static constexpr bool kIsForward = Spec.kDirection == ConvDirection::Forward;
    using Product = tile::IndexedProduct<kType, Spec.tile_m, Spec.tile_n>;
    using Filter = tile::StridedSource<kType, kIsForward ? 1 : 4, kIsForward ? 4 : 1>;
    using Loop = tile::IndexedLoop<Product, tile::Im2colSource<kType>, true, Filter, kIsForward>;
    using Writer = FeatureWriter<kType, Spec.kDirection>;
    using Epilogue = tile::ShuffleEpilogue<Writer, Product, tile::ShuffleOptions{Loop::kLdsBytes}>;
    static constexpr int kThreads = Product::kThreads;
    static constexpr int kLanes = kTargetInfo.wavefront_size;
    static constexpr int kLdsBytes = larger(Loop::kLdsBytes, Epilogue::kLdsBytes);

    ROCM_CK_DEVICE static void run(const Parameters& args, char* lds) {
        constexpr int kDepth = Product::kBlock.k;
        const OwnTile own = locateTile(args, tile::byDie(blockIndex(), args.tiles));
        const Phase phase = phaseOf<Spec.kDirection>(args, own.slice);
        const int row = own.row * Spec.tile_m;
        const int col = own.col * Spec.tile_n;
        const detail::Modes<1> features{args.feature_channels, {}, {args.filter.strides[0]}};
        const detail::Modes<4> patch = patchOf(args, phase, args.image_channels);
        const auto* weights = filterOf<kType>(args, phase, own.group);
        Filter filter;
        if constexpr (kIsForward)
            filter = {weights, features, patch, args.filter_has_vectors};
        else
            filter = {weights, patch, features, args.filter_has_vectors};
        Product total;
        Loop({imageOf<kType>(args, phase, own.group), row}, {filter, col}, {total}, lds)
            .run(0, (patch.size + kDepth - 1) / kDepth);
        Epilogue(writerOf<kType, Spec.kDirection>(args, phase, own.group, row, col), lds)
            .store(total);
    }
};

/// dy times windows. Both lie across k, which counts the windows.
template <auto Spec>
struct GeneralWeights {
    static constexpr DataType kType = Spec.dtype;
    using Product = tile::IndexedProduct<kType, Spec.tile_m, Spec.tile_n>;
    using Gradient = tile::StridedSource<kType, 4, 1>;
    using Loop = tile::IndexedLoop<Product, Gradient, false, tile::Im2colSource<kType>, false>;
    using Epilogue =
        tile::ShuffleEpilogue<WeightWriter<kType>, Product, tile::ShuffleOptions{Loop::kLdsBytes}>;
    static constexpr int kThreads = Product::kThreads;
    static constexpr int kLanes = kTargetInfo.wavefront_size;
    static constexpr int kLdsBytes = larger(Loop::kLdsBytes, Epilogue::kLdsBytes);

    ROCM_CK_DEVICE static void run(const Parameters& args, char* lds) {
        const OwnTile own = locateTile(args, tile::byDie(blockIndex(), args.tiles));
        const int row = own.row * Spec.tile_m;
        const int col = own.col * Spec.tile_n;
        const int channel = own.group * args.feature_channels;
        const auto& axes = args.windows.axes;
        const auto& strides = args.features.strides;
        const Gradient dy{elementsOf<kType>(args.features, channel * strides[1]),
                          {args.windows.count,
                           {axes[0].positions, axes[1].positions, axes[2].positions},
                           {strides[0], strides[2], strides[3], strides[4]}},
                          {args.feature_channels, {}, {strides[1]}},
                          args.features_have_vectors};
        const auto [begin, end] = stepsOfSlice(args, own.slice);
        Product total;
        Loop({dy, row}, {imageOf<kType>(args, Phase{args.windows}, own.group), col}, {total}, lds)
            .run(begin, end);
        Epilogue({{args}, own.slice, channel + row, channel + args.feature_channels, col}, lds)
            .store(total);
    }
};

} // namespace rocm_ck::device::conv
