// Specs that must not compile. Each case is compiled alone and must give the text on its #if line.
// With FIXED, every case is compiled with its mistake corrected, and must pass.
#include <rocm_ck/gemm_spec.hpp>
#include <rocm_ck/ops/fmha_bwd/convert_dq_spec.hpp>
#include <rocm_ck/ops/fmha_bwd/dqdkdv_spec.hpp>
#include <rocm_ck/ops/fmha_bwd/ograd_dot_o_spec.hpp>

#ifdef FIXED
#define FIX(wrong, right) right
#define DROP(...)
#else
#define FIX(wrong, right) wrong
#define DROP(...) __VA_ARGS__
#endif

using namespace rocm_ck;
using enum DataType;
using enum FmhaMode;

constexpr GemmOp kGemm{"A", "B", "C"};
constexpr Signature kHalf{.dtype = FP16, .ops = {kGemm}};
constexpr GemmAlgorithm kTiles{{128, 128, 32}, {2, 2, 1}, {16, 16, 16}};
constexpr TargetSet kCdna = TargetSet::cdna();

#if FIXED || CASE_block_tile_indivisible // block_tile\.m must be divisible
constexpr auto block_tile_indivisible = makeSpec(
    kHalf,
    {.block_tile = {FIX(100, 128), 128, 32}, .block_waves = {2, 2, 1}, .wave_tile = {16, 16, 16}},
    kCdna);
#endif

#if FIXED || CASE_block_tile_n_indivisible // block_tile\.n must be divisible
constexpr auto block_tile_n_indivisible = makeSpec(
    kHalf,
    {.block_tile = {128, FIX(100, 128), 32}, .block_waves = {2, 2, 1}, .wave_tile = {16, 16, 16}},
    kCdna);
#endif

#if FIXED || CASE_block_tile_k_indivisible // block_tile\.k must be divisible
constexpr auto block_tile_k_indivisible = makeSpec(
    kHalf,
    {.block_tile = {128, 128, FIX(30, 32)}, .block_waves = {2, 2, 1}, .wave_tile = {16, 16, 16}},
    kCdna);
#endif

#if FIXED || CASE_block_tile_negative // block_tile dimensions must be positive
constexpr auto block_tile_negative = makeSpec(
    kHalf,
    {.block_tile = {128, FIX(-128, 128), 32}, .block_waves = {2, 2, 1}, .wave_tile = {16, 16, 16}},
    kCdna);
#endif

#if FIXED || CASE_block_waves_negative // block_waves dimensions must be positive
constexpr auto block_waves_negative = makeSpec(
    kHalf,
    {.block_tile = {128, 128, 32}, .block_waves = {2, 2, FIX(0, 1)}, .wave_tile = {16, 16, 16}},
    kCdna);
#endif

#if FIXED || CASE_wave_tile_negative // wave_tile dimensions must be positive
constexpr auto wave_tile_negative = makeSpec(
    kHalf,
    {.block_tile = {128, 128, 32}, .block_waves = {2, 2, 1}, .wave_tile = {FIX(-16, 16), 16, 16}},
    kCdna);
#endif

#if FIXED || CASE_invalid_wave_tile // wave_tile is not a valid instruction shape
constexpr auto invalid_wave_tile = makeSpec(
    {.dtype = FP32, .ops = {kGemm}},
    {.block_tile = {128, 128, 32}, .block_waves = {2, 2, 1}, .wave_tile = {32, 32, FIX(16, 8)}},
    kCdna);
#endif

#if FIXED || CASE_block_waves_k_not_1 // CShuffle epilogue requires block_waves\.k == 1
constexpr auto block_waves_k_not_1 = makeSpec(
    kHalf,
    {.block_tile = {128, 128, 32}, .block_waves = {2, 2, FIX(2, 1)}, .wave_tile = {16, 16, 16}},
    kCdna);
#endif

#if FIXED || CASE_k_batch_zero // k_batch must be positive
constexpr auto k_batch_zero = makeSpec(kHalf,
                                       {.block_tile = {128, 128, 32},
                                        .block_waves = {2, 2, 1},
                                        .wave_tile = {16, 16, 16},
                                        .k_batch = FIX(0, 1)},
                                       kCdna);
#endif

#if FIXED || CASE_interwave_requires_memory // Interwave scheduling requires Pipeline::Memory
constexpr auto interwave_requires_memory =
    makeSpec(kHalf,
             {.block_tile = {128, 128, 32},
              .block_waves = {2, 2, 1},
              .wave_tile = {16, 16, 16},
              .pipeline = Pipeline::FIX(V1, Memory),
              .pipeline_scheduler = PipelineScheduler::Interwave},
             kCdna);
#endif

#if FIXED || CASE_streamk_with_splitk // Stream-K tile partitioning is incompatible with split-K
constexpr auto streamk_with_splitk = makeSpec(kHalf,
                                              {.block_tile = {128, 128, 32},
                                               .block_waves = {2, 2, 1},
                                               .wave_tile = {16, 16, 16},
                                               .k_batch = FIX(4, 1),
                                               .tile_partitioner = TilePartitioner::StreamK},
                                              kCdna);
#endif

#if FIXED || CASE_preshuffle_a_not_row // Preshuffle pipeline requires A layout = Row
constexpr auto preshuffle_a_not_row =
    makeSpec({.dtype = FP16,
              .tensors = {Tensor{.name = "A", .layout = Layout::FIX(Col, Row)}},
              .ops = {kGemm}},
             {.block_tile = {128, 128, 32},
              .block_waves = {2, 2, 1},
              .wave_tile = {16, 16, 16},
              .pipeline = Pipeline::Preshuffle},
             kCdna);
#endif

#if FIXED || CASE_preshuffle_b_not_col // Preshuffle pipeline requires B layout = Col
constexpr auto preshuffle_b_not_col =
    makeSpec({.dtype = FP16,
              .tensors = {Tensor{.name = "B", .layout = Layout::FIX(Row, Col)}},
              .ops = {kGemm}},
             {.block_tile = {128, 128, 32},
              .block_waves = {2, 2, 1},
              .wave_tile = {16, 16, 16},
              .pipeline = Pipeline::Preshuffle},
             kCdna);
#endif

#if FIXED || CASE_direct2d_with_d_tensor // Direct2D epilogue does not support D tensors
constexpr auto direct2d_with_d_tensor =
    makeSpec({.dtype = FP16, .ops = {kGemm, AddOp{"C", "bias", "D"}}},
             {.block_tile = {128, 128, 32},
              .block_waves = {2, 2, 1},
              .wave_tile = {16, 16, 16},
              .store_strategy = StoreStrategy::FIX(Direct2D, CShuffle)},
             kCdna);
#endif

#if FIXED || CASE_too_many_epilogue_ops // too many epilogue operations
constexpr auto too_many_epilogue_ops =
    makeSpec({.dtype = FP16,
              .ops = {kGemm, AddOp{"C", "bias", "D"}, ReluOp{"D", "E"}, ReluOp{"E", "F"},
                      ReluOp{"F", "G"}, DROP(ReluOp{"G", "H"})}},
             kTiles, kCdna);
#endif

#if FIXED || CASE_too_many_physical_tensors // maximum 2 D tensors
constexpr auto too_many_physical_tensors = makeSpec(
    {.dtype = FP16,
     .ops = {kGemm, AddOp{"C", "D0", "E"}, AddOp{"E", "D1", "F"}, DROP(AddOp{"F", "D2", "G"})}},
    kTiles, kCdna);
#endif

#if FIXED || CASE_first_op_not_gemm // GEMM makeSpec requires GemmOp as first operator
constexpr auto first_op_not_gemm =
    makeSpec({.dtype = FP16, .ops = {FIX(AddOp, GemmOp){"A", "B", "C"}}}, kTiles, kCdna);
#endif

#if FIXED || CASE_fp8_wave_tile_wrong_target // wave_tile is not a valid instruction shape
constexpr auto fp8_wave_tile_wrong_target =
    makeSpec({.dtype = FP8_FNUZ, .ops = {kGemm}},
             {.block_tile = {128, 128, 64}, .block_waves = {2, 2, 1}, .wave_tile = {32, 32, 16}},
             GpuTarget::FIX(gfx90a, gfx942));
#endif

#if FIXED || CASE_i4_without_quantize // rhs dtype is I4 but Tensor\.quantize is not set
constexpr auto i4_without_quantize =
    makeSpec({.dtype = FP16,
              .tensors = {Tensor{
                  .name = "B", .dtype = I4, .quantize = FIX(std::nullopt, Quantization{"s"})}},
              .ops = {kGemm}},
             kTiles, kCdna);
#endif

#if FIXED || CASE_i8_on_gfx90a // INT8 GEMM requires gfx942
constexpr auto i8_on_gfx90a = makeSpec({.dtype = I8, .ops = {GemmOp{"A", "B", "C", I32}}},
                                       {.block_tile = {128, 128, 32},
                                        .block_waves = {2, 2, 1},
                                        .wave_tile = {16, 16, 32},
                                        .pipeline = Pipeline::FIX(V1, V3)},
                                       GpuTarget::FIX(gfx90a, gfx942));
#endif

#if FIXED || CASE_i8_pipeline_v1 // INT8 GEMM requires V3/V4/Memory pipeline
constexpr auto i8_pipeline_v1 = makeSpec({.dtype = I8, .ops = {GemmOp{"A", "B", "C", I32}}},
                                         {.block_tile = {128, 128, 32},
                                          .block_waves = {2, 2, 1},
                                          .wave_tile = {16, 16, 32},
                                          .pipeline = Pipeline::FIX(V1, V3)},
                                         TargetSet::family_gfx94());
#endif

#if FIXED || CASE_i8_wrong_acc_dtype // INT8 GEMM requires I32 accumulator
constexpr auto i8_wrong_acc_dtype =
    makeSpec({.dtype = I8, .ops = {GemmOp{"A", "B", "C", FIX(FP32, I32)}}},
             {.block_tile = {128, 128, 32},
              .block_waves = {2, 2, 1},
              .wave_tile = {16, 16, 32},
              .pipeline = Pipeline::FIX(V1, V3)},
             TargetSet::family_gfx94());
#endif

#if FIXED || CASE_conflicting_layout // conflicting layout for tensor
constexpr auto conflicting_layout =
    resolve({.dtype = FP16, .ops = {kGemm, GemmOp{FIX("X", "C"), FIX("C", "X"), "Y"}}});
#endif

#if FIXED || CASE_quantize_empty_scale_name // quantize has empty scale_name
constexpr auto quantize_empty_scale_name =
    resolve({.dtype = FP16,
             .tensors = {Tensor{.name = "B", .dtype = I4, .quantize = Quantization{FIX("", "s")}}},
             .ops = {kGemm}});
#endif

#if FIXED || CASE_no_dtype // tensor dtype unresolvable
constexpr auto no_dtype = resolve({.dtype = FIX(std::nullopt, FP16), .ops = {kGemm}});
#endif

#if FIXED || CASE_empty_tensor_name // operator slot has empty tensor name
constexpr auto empty_tensor_name =
    resolve({.dtype = FP16, .ops = {GemmOp{FIX("", "A"), "B", "C"}}});
#endif

#if FIXED || CASE_ssa_violation // tensor name produced by multiple operators
constexpr auto ssa_violation =
    resolve({.dtype = FP16, .ops = {kGemm, GemmOp{"X", "Y", FIX("C", "Z")}}});
#endif

#if FIXED || CASE_scale_scalar_not_found // ScaleOp.scale references undeclared Scalar
constexpr auto scale_scalar_not_found = resolve(
    {.dtype = FP16, .scalars = {Scalar{FIX("", "alpha")}}, .ops = {ScaleOp{"A", "B", "alpha"}}});
#endif

#if FIXED || CASE_duplicate_scalar // duplicate scalar name in Signature
constexpr auto duplicate_scalar = resolve(
    {.dtype = FP16, .scalars = {Scalar{"alpha"}, Scalar{FIX("alpha", "beta")}}, .ops = {kGemm}});
#endif

#if FIXED || CASE_scale_missing_scalar // ScaleOp\.scale references undeclared Scalar
constexpr auto scale_missing_scalar = resolve({.dtype = FP16,
                                               .scalars = {Scalar{FIX("", "missing")}},
                                               .ops = {ScaleOp{"X", "Y", "missing"}}});
#endif

#if FIXED || CASE_tensor_no_name // Tensor entry has metadata but no name
constexpr auto tensor_no_name = resolve(
    {.dtype = FP16, .tensors = {Tensor{.name = FIX("", "C"), .dtype = FP32}}, .ops = {kGemm}});
#endif

#if FIXED || CASE_too_many_ops // excess elements in struct initializer|too many initializers for
constexpr auto too_many_ops = resolve(Signature{
    .dtype = FP16,
    .ops = {kGemm, ReluOp{"C", "D"}, ReluOp{"D", "E"}, ReluOp{"E", "F"}, ReluOp{"F", "G"},
            ReluOp{"G", "H"}, ReluOp{"H", "I"}, ReluOp{"I", "J"}, DROP(ReluOp{"J", "K"})}});
#endif

#if FIXED || CASE_target_set_mixed_wave // wavefront_size.*requires all targets
constexpr auto target_set_mixed_wave = TargetSet::FIX(all, cdna)().wavefront_size();
#endif

#if FIXED || CASE_fp8_ocp_unsupported // FP8_OCP.*not yet supported
constexpr auto fp8_ocp_unsupported =
    isValidWaveTile(FP8_OCP, 16, 16, 16, GpuTarget::FIX(gfx942, gfx1201));
#endif

#if FIXED || CASE_empty_target_set_wavefront // wavefront_size.*called on empty
constexpr auto empty_target_set_wavefront = FIX(TargetSet{}, kCdna).wavefront_size();
#endif

#if FIXED || CASE_tensor_name_too_long // FixedString.*exceeds capacity
constexpr auto tensor_name_too_long = FixedString<16>(FIX("sixteen_letters_", "fifteen_letters"));
#endif

#if FIXED || CASE_layout_auto_stride // leadingDimStride requires Row or Col
constexpr auto layout_auto_stride = leadingDimStride(Layout::FIX(Auto, Row), std::array{1, 2});
#endif

#if FIXED || CASE_convert_dq_block_per_cu_negative // block_per_cu must be positive
constexpr auto convert_dq_block_per_cu_negative =
    makeSpec(FmhaBwdConvertDQConfig{{FP16, 128, BATCH}, {.block_per_cu = FIX(-1, 1)}});
#endif

#if FIXED || CASE_convert_dq_block_per_cu_zero // block_per_cu must be positive
constexpr auto convert_dq_block_per_cu_zero =
    makeSpec(FmhaBwdConvertDQConfig{{FP16, 128, BATCH}, {.block_per_cu = FIX(0, 1)}});
#endif

#if FIXED || CASE_convert_dq_fp32 // only supports FP16 or BF16
constexpr auto convert_dq_fp32 =
    makeSpec(FmhaBwdConvertDQConfig{{FIX(FP32, FP16), 128, BATCH}, {}});
#endif

#if FIXED || CASE_convert_dq_group_no_pad // group mode requires pad_seqlen_q=true
constexpr auto convert_dq_group_no_pad =
    makeSpec(FmhaBwdConvertDQConfig{{FP16, 128, GROUP}, {.pad_seqlen_q = FIX(false, true)}});
#endif

#if FIXED || CASE_convert_dq_invalid_hdim // hdim_q must be one of \{32, 64, 96, 128, 256\}
constexpr auto convert_dq_invalid_hdim =
    makeSpec(FmhaBwdConvertDQConfig{{FP16, FIX(100, 128), BATCH}, {}});
#endif

#if FIXED || CASE_dqdkdv_bias_grad_no_bias // has_bias_grad requires bias_type != NONE
constexpr auto dqdkdv_bias_grad_no_bias =
    makeSpec(FmhaBwdDQDKDVConfig{{FP16, 128, 128, BATCH},
                                 {.bias_type = FmhaBiasType::FIX(NONE, ELEMENTWISE),
                                  .has_bias_grad = true,
                                  .pad_hdim_q = 8,
                                  .pad_hdim_v = 8}});
#endif

#if FIXED || CASE_dqdkdv_block_per_cu_negative // block_per_cu must be positive
constexpr auto dqdkdv_block_per_cu_negative = makeSpec(FmhaBwdDQDKDVConfig{
    {FP16, 128, 128, BATCH}, {.pad_hdim_q = 8, .pad_hdim_v = 8, .block_per_cu = FIX(-2, -1)}});
#endif

#if FIXED || CASE_dqdkdv_block_per_cu_zero // block_per_cu must be positive
constexpr auto dqdkdv_block_per_cu_zero = makeSpec(FmhaBwdDQDKDVConfig{
    {FP16, 128, 128, BATCH}, {.pad_hdim_q = 8, .pad_hdim_v = 8, .block_per_cu = FIX(0, 1)}});
#endif

#if FIXED || CASE_dqdkdv_fp32 // only supports FP16 or BF16
constexpr auto dqdkdv_fp32 = makeSpec(
    FmhaBwdDQDKDVConfig{{FIX(FP32, FP16), 128, 128, BATCH}, {.pad_hdim_q = 8, .pad_hdim_v = 8}});
#endif

#if FIXED || CASE_dqdkdv_group_no_padding // group mode requires padding
constexpr auto dqdkdv_group_no_padding =
    makeSpec(FmhaBwdDQDKDVConfig{{FP16, 128, 128, GROUP}, {.pad_hdim_q = FIX(0, 8)}});
#endif

#if FIXED || CASE_dqdkdv_invalid_hdim_q // hdim_q must be one of \{32, 64, 96, 128, 256\}
constexpr auto dqdkdv_invalid_hdim_q = makeSpec(
    FmhaBwdDQDKDVConfig{{FP16, FIX(100, 128), 128, BATCH}, {.pad_hdim_q = 8, .pad_hdim_v = 8}});
#endif

#if FIXED || CASE_dqdkdv_invalid_hdim_v // hdim_v must be one of \{32, 64, 96, 128, 256\}
constexpr auto dqdkdv_invalid_hdim_v = makeSpec(
    FmhaBwdDQDKDVConfig{{FP16, 128, FIX(100, 128), BATCH}, {.pad_hdim_q = 8, .pad_hdim_v = 8}});
#endif

#if FIXED || CASE_dqdkdv_invalid_pad_q // pad_hdim_q must be 0, 1, or 8
constexpr auto dqdkdv_invalid_pad_q = makeSpec(
    FmhaBwdDQDKDVConfig{{FP16, 128, 128, BATCH}, {.pad_hdim_q = FIX(4, 8), .pad_hdim_v = 8}});
#endif

#if FIXED || CASE_dqdkdv_invalid_pad_v // pad_hdim_v must be 0, 1, or 8
constexpr auto dqdkdv_invalid_pad_v = makeSpec(
    FmhaBwdDQDKDVConfig{{FP16, 128, 128, BATCH}, {.pad_hdim_q = 8, .pad_hdim_v = FIX(2, 8)}});
#endif

#if FIXED || CASE_dqdkdv_asymmetric_unsupported // requires hdim_q == hdim_v
constexpr auto dqdkdv_asymmetric_unsupported = makeSpec(
    FmhaBwdDQDKDVConfig{{FP16, FIX(64, 128), 128, BATCH}, {.pad_hdim_q = 8, .pad_hdim_v = 8}});
#endif

#if FIXED || CASE_dqdkdv_asymmetric_unsupported_reversed // requires hdim_q == hdim_v
constexpr auto dqdkdv_asymmetric_unsupported_reversed = makeSpec(
    FmhaBwdDQDKDVConfig{{FP16, FIX(256, 64), 64, BATCH}, {.pad_hdim_q = 8, .pad_hdim_v = 8}});
#endif

#if FIXED || CASE_dqdkdv_invalid_mask_type // mask_type must be NO_MASK, TOP_LEFT_CAUSAL, BOTTOM_RIGHT_CAUSAL, or GENERIC
constexpr auto dqdkdv_invalid_mask_type = makeSpec(FmhaBwdDQDKDVConfig{
    {FP16, 128, 128, BATCH},
    {.mask_type = static_cast<FmhaMaskType>(FIX(99, 1)), .pad_hdim_q = 8, .pad_hdim_v = 8}});
#endif

#if FIXED || CASE_ograd_dot_o_block_per_cu_negative // block_per_cu must be positive
constexpr auto ograd_dot_o_block_per_cu_negative = makeSpec(FmhaBwdOGradDotOConfig{
    {FP16, 128, BATCH}, {.pad_seqlen_q = true, .pad_hdim_v = true, .block_per_cu = FIX(-1, 1)}});
#endif

#if FIXED || CASE_ograd_dot_o_block_per_cu_zero // block_per_cu must be positive
constexpr auto ograd_dot_o_block_per_cu_zero = makeSpec(FmhaBwdOGradDotOConfig{
    {FP16, 128, BATCH}, {.pad_seqlen_q = true, .pad_hdim_v = true, .block_per_cu = FIX(0, 1)}});
#endif

#if FIXED || CASE_ograd_dot_o_block_size_not_mod64 // block_size must be divisible by warp size \(64\)
constexpr auto ograd_dot_o_block_size_not_mod64 = makeSpec(FmhaBwdOGradDotOConfig{
    {FP16, 128, BATCH}, {.pad_seqlen_q = true, .pad_hdim_v = true, .block_size = FIX(65, 64)}});
#endif

#if FIXED || CASE_ograd_dot_o_block_size_zero // block_size must be positive
constexpr auto ograd_dot_o_block_size_zero = makeSpec(FmhaBwdOGradDotOConfig{
    {FP16, 128, BATCH}, {.pad_seqlen_q = true, .pad_hdim_v = true, .block_size = FIX(0, 64)}});
#endif

#if FIXED || CASE_ograd_dot_o_fp32 // only supports FP16 or BF16
constexpr auto ograd_dot_o_fp32 = makeSpec(FmhaBwdOGradDotOConfig{
    {FIX(FP32, FP16), 128, BATCH}, {.pad_seqlen_q = true, .pad_hdim_v = true}});
#endif

#if FIXED || CASE_ograd_dot_o_group_no_pad // group mode requires pad_seqlen_q=true
constexpr auto ograd_dot_o_group_no_pad = makeSpec(FmhaBwdOGradDotOConfig{
    {FP16, 128, GROUP}, {.pad_seqlen_q = FIX(false, true), .pad_hdim_v = true}});
#endif

#if FIXED || CASE_ograd_dot_o_invalid_hdim // hdim_v must be one of \{32, 64, 96, 128, 256\}
constexpr auto ograd_dot_o_invalid_hdim = makeSpec(FmhaBwdOGradDotOConfig{
    {FP16, FIX(100, 128), BATCH}, {.pad_seqlen_q = true, .pad_hdim_v = true}});
#endif

#if FIXED || CASE_broken_chain // must consume its predecessor
constexpr auto broken_chain =
    makeSpec({.dtype = FP16, .ops = {kGemm, ReluOp{FIX("X", "C"), "D"}}}, kTiles, kCdna);
#endif

#if FIXED || CASE_cycle // operators form a cycle
constexpr auto cycle = resolve({.dtype = FP16, .ops = {kGemm, ReluOp{"C", FIX("A", "D")}}});
#endif

#if FIXED || CASE_mixed_operands // operand dtypes cannot be multiplied
constexpr auto mixed_operands = makeSpec(
    {.dtype = FP16, .tensors = {Tensor{.name = "B", .dtype = FIX(BF16, FP16)}}, .ops = {kGemm}},
    kTiles, kCdna);
#endif

#if FIXED || CASE_group_size_zero // group_size must be positive
constexpr auto group_size_zero = makeSpec(
    {.dtype = FP16,
     .tensors = {Tensor{.name = "B", .dtype = I4, .quantize = Quantization{"s", FP32, FIX(0, 32)}}},
     .ops = {kGemm}},
    kTiles, kCdna);
#endif

#if FIXED || CASE_quantized_output // quantize applies only to
constexpr auto quantized_output =
    makeSpec({.dtype = FP16,
              .tensors = {Tensor{.name = FIX("C", "B"), .quantize = Quantization{"s"}}},
              .ops = {kGemm}},
             kTiles, kCdna);
#endif

#if FIXED || CASE_beyond_lds // needs more LDS than the target has
constexpr auto beyond_lds = makeSpec(
    kHalf,
    {.block_tile = {256, 256, FIX(128, 64)}, .block_waves = {2, 2, 1}, .wave_tile = {16, 16, 16}},
    kCdna);
#endif

#if FIXED || CASE_beyond_workgroup // exceeds the workgroup limit
constexpr auto beyond_workgroup = makeSpec(
    kHalf,
    {.block_tile = {128, 128, 32}, .block_waves = {8, FIX(4, 2), 1}, .wave_tile = {16, 16, 16}},
    kCdna);
#endif

#if FIXED || CASE_deep_tile_needs_deep_block // block_tile\.k must be divisible
constexpr auto deep_tile_needs_deep_block = makeSpec(
    {.dtype = FP8_OCP, .ops = {kGemm}},
    {.block_tile = {128, 128, FIX(64, 128)}, .block_waves = {2, 2, 1}, .wave_tile = {16, 16, 128}},
    GpuTarget::gfx1250);
#endif

#if FIXED || CASE_unknown_slot // not a physical tensor
constexpr auto unknown_slot = slot(makeSpec(kHalf, kTiles, kCdna), FIX("bias", "C"));
#endif
