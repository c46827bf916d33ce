// Installed packs are looked up by these numbers. If one changes, programs stop finding the kernels
// of earlier releases: fix the encoding, never the number. Compiled by GCC, Clang, and Clang for a
// GPU.
#include <rocm_ck/gemm_spec.hpp>
#include <rocm_ck/ops/fmha_bwd/convert_dq_spec.hpp>
#include <rocm_ck/ops/fmha_bwd/dqdkdv_spec.hpp>
#include <rocm_ck/ops/fmha_bwd/ograd_dot_o_spec.hpp>

namespace rocm_ck {
namespace {

constexpr GemmSpec kPlain = makeSpec({.dtype = DataType::FP16, .ops = {GemmOp{"A", "B", "C"}}},
                                     {{128, 128, 32}, {2, 2, 1}, {16, 16, 16}}, TargetSet::cdna());
constexpr GemmSpec kEverything =
    makeSpec({.dtype = DataType::BF16,
              .tensors = {Tensor{"A", DataType::FP8_OCP, 2, Layout::Row, mxScales("sa")},
                          Tensor{"B", DataType::I4, 2, Layout::Col,
                                 Quantization{"sb", DataType::FP16, 256, 128}}},
              .ops = {GemmOp{"A", "B", "C", DataType::FP32, "rows"}, MulOp{"C", "d0", "D"},
                      AddOp{"D", "d1", "E"}, SiluOp{"E", "F"}}},
             {{64, 256, 128},
              {1, 4, 1},
              {32, 32, 64},
              3,
              Pipeline::Preshuffle,
              PipelineScheduler::Intrawave,
              TilePartitioner::SpatiallyLocal,
              StoreStrategy::CShuffle,
              true,
              false,
              true,
              true},
             GpuTarget::gfx950);
constexpr auto kRowSums =
    makeSpec(FmhaBwdOGradDotOConfig{{DataType::FP16, 128, FmhaMode::GROUP}, {true, false}});
constexpr auto kGradients = makeSpec(FmhaBwdDQDKDVConfig{
    {DataType::BF16, 64, 64, FmhaMode::BATCH},
    {FmhaBiasType::ELEMENTWISE, true, FmhaMaskType::GENERIC, true, true, 8, 1, -1}});
constexpr auto kConvert =
    makeSpec(FmhaBwdConvertDQConfig{{DataType::BF16, 96, FmhaMode::BATCH}, {}});

static_assert(fingerprint(kPlain) == 0x12e92ff110c889ca);
static_assert(operationKey(kPlain) == 0xbb8ea52242fb0c7a);
static_assert(fingerprint(kEverything) == 0x4bff7346edac3600);
static_assert(operationKey(kEverything) == 0x014f1e057848a5ae);
static_assert(fingerprint(kRowSums) == 0x70d38313866da6cc);
static_assert(operationKey(kRowSums) == 0x5ef61ed2e5129d6b);
static_assert(fingerprint(kGradients) == 0xa153c7a29d56ce7c);
static_assert(operationKey(kGradients) == 0x6c7c25db00ab8ff4);
static_assert(fingerprint(kConvert) == 0x5295b71f63021b31);
static_assert(operationKey(kConvert) == 0xcb230d88b6e89477);

} // namespace
} // namespace rocm_ck
