// The kernel: it names its sources and its writer, and the tile engine does the rest.
#include "family.hpp"

#include <rocm_ck/device/export.hpp>
#include <rocm_ck/device/tile.hpp>

template <GatheredGemmSpec Spec>
struct rocm_ck::device::KernelFor<Spec> {
    static constexpr int kLanes = kTargetInfo.wavefront_size;
    static constexpr Dim3 kBlock{Spec.tile, Spec.tile, 32};
    static constexpr tile::Edges kEdges{.rows = true, .cols = true, .any_alignment = true};
    using Element = Stored<Spec.dtype>;

    using Product = BlockProduct<Spec.dtype, Spec.dtype, kBlock, Dim3{2, 2, 1},
                                 nativeWaveTile(Spec.dtype, kTarget).value_or(Dim3{}), kLanes>;
    static constexpr tile::CopyOptions kCopy{Product::kThreads};
    using Tokens = tile::GatheredSource<Spec.dtype, kEdges>;
    using Weights = tile::DenseSource<Spec.dtype, kEdges>;
    using Loop = tile::MainLoop<tile::Operand<Tokens, kBlock.m, kBlock.k, kCopy>,
                                tile::Operand<Weights, kBlock.n, kBlock.k, kCopy>,
                                tile::Multiplier<Product>, tile::LoopOptions{.stages = 2}>;
    using Writer = tile::MatrixWriter<Spec.dtype, tile::WriterOptions{kBlock}>;
    using Epilogue = tile::ShuffleEpilogue<Writer, Product>;

    static constexpr KernelShape kShape{Product::kThreads, kLanes,
                                        larger(Loop::kLdsBytes, Epilogue::kLdsBytes)};

    template <int Step>
    ROCM_CK_DEVICE static void run(const GatheredGemmParameters& args, char* lds) {
        const int row = blockIndex(0) * kBlock.m;
        const int col = blockIndex(1) * kBlock.n;
        const Tokens tokens{{elementsOf(args.a), args.a.strides[0], args.m - row, args.k},
                            args.rows + row,
                            args.tokens};
        const Weights weights{elementsOf(args.b), args.b.strides[0], args.n, args.k};
        const Epilogue epilogue({elementsOf(args.c), args.c.strides[0], row, col, args.m, args.n},
                                lds);
        Product sums;
        Loop(tokens, weights.shifted(col, 0), {sums}, lds)
            .run(0, (args.k + kBlock.k - 1) / kBlock.k);
        epilogue.store(sums);
    }

    ROCM_CK_DEVICE static Element* elementsOf(const StridedView<1>& matrix) {
        return static_cast<Element*>(const_cast<void*>(matrix.ptr));
    }
};

constexpr rocm_ck::Variant<GatheredGemmSpec> kVariants[] = {
    {"gathered_gemm_f16_32", {.tile = 32}},
    {"gathered_gemm_f16_64", {.tile = 64}},
};
ROCM_CK_EXPORT_VARIANTS(kVariants);
