// The families conv_fwd, conv_bwd_data and conv_bwd_weight. See docs/convolution.md.
#pragma once

#include <rocm_ck/ops/conv/bulk.hpp>

namespace rocm_ck {

template <ConvDirection Direction>
struct Family<ConvSpec<Direction>> : DeclaredFamily<ConvSpec<Direction>> {
private:
    static constexpr bool kIsData = Direction == ConvDirection::BackwardData;
    static constexpr bool kIsWeight = Direction == ConvDirection::BackwardWeight;
    static constexpr std::string_view kXName = kIsData ? "dx" : "x";
    static constexpr std::string_view kWName = kIsWeight ? "dw" : "w";
    static constexpr std::string_view kYName = kIsData || kIsWeight ? "dy" : "y";

public:
    using Spec = ConvSpec<Direction>;
    using Problem = ConvProblem;
    static constexpr std::string_view name =
        kIsData ? "conv_bwd_data" : (kIsWeight ? "conv_bwd_weight" : "conv_fwd");
    static constexpr std::string_view spec_type =
        kIsData ? "ConvBwdDataSpec" : (kIsWeight ? "ConvBwdWeightSpec" : "ConvFwdSpec");
    static constexpr int contract = 1;

    template <class Visit>
    static constexpr void fields(Spec& spec, Visit visit) {
        visit(Role::What, 1, "dtype", spec.dtype);
        visit(Role::How, 2, "method", spec.method);
        visit(Role::How, 3, "tile_m", spec.tile_m);
        visit(Role::How, 4, "tile_n", spec.tile_n);
        visit(Role::How, 5, "split", spec.split);
    }

    static constexpr bool check(const Spec& spec, GpuTarget target, Rules rules) {
        using namespace detail::streaming;
        const int m = spec.tile_m;
        const int n = spec.tile_n;
        if (!checkWideFloat(spec.dtype, rules))
            return false;
        if (!detail::isDeclared(spec.method))
            return rules.reject("method is out of range", static_cast<int>(spec.method));
        if (spec.method != ConvMethod::Bulk) {
            if (spec.split && !kIsWeight)
                return rules.reject("only Bulk kernels and the weights' gradient can split");
            return (isPowerOfTwo(m, 64, 128) && isPowerOfTwo(n, 64, 128)) ||
                   rules.reject("tile_m and tile_n must be 64 or 128", m, "x", n);
        }
        if (target != GpuTarget::sm_90 && target != GpuTarget::cpu)
            return rules.reject("only sm_90 has bulk copies", target);
        if (spec.dtype == DataType::FP32)
            return rules.reject("Bulk kernels take FP16 or BF16", spec.dtype);
        const int unit = kIsData || kIsWeight ? 64 : 32;
        if (!isPowerOfTwo(m, 64, 256) || n < unit || n > 256 || n % unit != 0 || m * n > 256 * 160)
            return rules.reject("a Bulk tile has 64, 128 or 256 rows, up to 256 columns, and at "
                                "most 40960 sums",
                                m, "x", n, "; columns come in multiples of ", unit);
        if (kIsWeight)
            return spec.split || rules.reject("a Bulk kernel for the weights' gradient must split");
        return !spec.split || m * n <= 128 * 128 ||
               rules.reject("a cluster adds up at most 16384 sums", m, "x", n);
    }

    /// The sizes for tests and tuning are those of a 3x3 filter without padding.
    static constexpr FamilyTable table(const Spec& spec) {
        using namespace detail::conv;
        FamilyTable table;
        const DimExtent n = table.size("n", {2, 32}, {2});
        const DimExtent c = table.size("c", {64, 512}, {16});
        const DimExtent k = table.size("k", {64, 512}, {24});
        const DimExtent d = table.size("d", 1);
        const DimExtent h = table.size("h", {16, 64}, {6});
        const DimExtent w = table.size("w", {16, 64}, {7});
        const DimExtent t = table.size("t", 1);
        const DimExtent r = table.size("r", 3);
        const DimExtent s = table.size("s", 3);
        for (const std::string_view size : {"groups", "stride_d", "stride_h", "stride_w"})
            table.size(size, 1);
        const int halo = kIsData ? -2 : 2;
        const DimExtent image_channels = kIsData ? k : c;
        const DimExtent channels = kIsData ? c : k;
        table.input(imageSlot(Direction), kIsData ? kYName : kXName, spec.dtype,
                    {n, image_channels, d.orAny(), h.plus(halo).orAny(), w.plus(halo).orAny()});
        table.input(kW, kWName, spec.dtype, {k, c.orAny(), t, r, s}).is_output = kIsWeight;
        table
            .input(featureSlot(Direction), kIsData ? kXName : kYName, spec.dtype,
                   {n, channels, d, h, w})
            .inPlace()
            .is_output = !kIsWeight;
        declareSliding(table, 1, true);
        table.scalar(kGroupsSlot, "groups", DataType::I32).byDefault(1);
        if (!kIsWeight) {
            constexpr double kUnbounded = std::numeric_limits<double>::infinity();
            table.input(kBias, "bias", spec.dtype, {channels}).optional();
            table.input(kResidual, "residual", spec.dtype, {n, channels, d, h, w})
                .optional()
                .inPlace();
            table.scalar(kActivationSlot, "activation", DataType::I32).byDefault(0);
            table.scalar(kClampMinSlot, "clamp_min", DataType::FP32).byDefault(-kUnbounded);
            table.scalar(kClampMaxSlot, "clamp_max", DataType::FP32).byDefault(kUnbounded);
        }
        if (kIsData)
            table.input(kReluOutput, "relu_output", spec.dtype, {n, c, d, h, w})
                .optional()
                .inPlace();
        preferChannelsLast(table);
        return table;
    }

    [[gnu::noinline]] static bool refine(const Spec& spec, const Args& args, Problem& problem,
                                         Rules rules) {
        using namespace detail::conv;
        const Geometry geometry = geometryOf(args);
        problem.groups = args.scalars[kGroupsSlot].i32;
        if (!checkGroups(args, problem, rules) || !checkGeometry(geometry, kXName, rules) ||
            !checkOutput(geometry, kXName, kYName, args.tensors[kY], rules) ||
            (!kIsWeight && !checkActivation(args, rules)))
            return false;
        problem.stride_d = geometry[0].stride;
        problem.stride_h = geometry[1].stride;
        problem.stride_w = geometry[2].stride;
        // A depthwise kernel's vectors span groups, and it reads single weights.
        const long_index_t parts = isDepthwise(problem) ? 1 : problem.groups;
        const TensorArg& image = args.tensors[imageSlot(Direction)];
        const index_t features = args.tensors[featureSlot(Direction)].lengths[1];
        problem.access = detail::maxOf(
            accessOf(image, spec.dtype, image.lengths[1] / parts),
            featureAccess(Direction, spec.dtype, args, features / parts),
            isDepthwise(problem) ? kVectors
                                 : accessOf(args.tensors[kW], spec.dtype, problem.c / parts));
        if (problem.access == kVectors && spec.dtype != DataType::FP32 && !isDepthwise(problem) &&
            suitsBulkCopies(Direction, args, problem))
            problem.access = kBulk;
        return true;
    }

    static constexpr bool canRun(const Spec& spec, const Problem& problem, Rules rules) {
        using namespace detail::conv;
        if (detail::minOf(problem.groups, problem.stride_d, problem.stride_h, problem.stride_w) < 1)
            return rules.reject("groups and strides must be at least 1");
        if (spec.method == ConvMethod::Depthwise && !isDepthwise(problem))
            return rules.reject("it needs a group for each channel", problem.c, " and ", problem.k,
                                " channels in ", problem.groups, " groups");
        if (spec.method == ConvMethod::Bulk && problem.access != kBulk)
            return rules.reject("it needs aligned channels-last tensors, and a geometry that bulk "
                                "copies can follow");
        const auto [d, h, w] = positionsOf(Direction, problem);
        if (countOf({problem.n, d, h, w}) > kMaxCount)
            return rules.reject("there must be fewer than 2^31 windows", problem.n, " images of ",
                                d, "x", h, "x", w);
        const long_index_t channels = paddedChannels(spec, problem);
        if (countOf({tapsOf(problem), detail::maxOf(channels, 1)}) > kMaxCount ||
            detail::maxOf(problem.c, problem.k) > kMaxCount)
            return rules.reject("a filter must have fewer than 2^31 weights", problem.t, "x",
                                problem.r, "x", problem.s, " taps of ", channels, " channels");
        const bool in_cluster = !kIsWeight && spec.split;
        return checkGrid(wholeTiles(spec, problem).count() * (in_cluster ? kClusterSplits : 1), 1,
                         1, 2 * kThreads, rules);
    }

    static constexpr detail::conv::Plan plan(const Spec& spec, const Problem& problem,
                                             int compute_units) {
        return detail::conv::planOf(spec, problem, detail::maxOf(compute_units, 1));
    }

    static constexpr double cost(const Spec& spec, const Problem& problem,
                                 const TargetInfo& target) {
        using namespace detail::conv;
        return cyclesOf(spec, problem, tilingOf(spec, problem, target.compute_units),
                        target.compute_units);
    }

    [[gnu::noinline]] static detail::conv::Parameters lower(const Spec& spec, const Args& args,
                                                            const Problem& problem,
                                                            const detail::conv::Plan& planned) {
        return detail::conv::lower(spec, args, problem, planned);
    }

    [[gnu::noinline]] static auto tensorMaps(const Spec& spec, const Args& args,
                                             const Problem& problem) {
        return detail::conv::tensorMaps(spec, args, problem);
    }

    static constexpr unsigned cluster(const Spec& spec) {
        return !kIsWeight && spec.split ? detail::conv::kClusterSplits : 1;
    }

private:
    static bool checkGroups(const Args& args, const Problem& problem, Rules rules) {
        if (problem.groups < 1 || problem.c % problem.groups != 0 ||
            problem.k % problem.groups != 0)
            return rules.reject("groups must divide the channels", "'", kXName, "' has ", problem.c,
                                " and '", kYName, "' has ", problem.k, ", in ", problem.groups,
                                " groups");
        const Shape& given = args.tensors[detail::conv::kW].lengths;
        Shape expected = given;
        expected[1] = static_cast<index_t>(problem.c / problem.groups);
        return given == expected ||
               rules.reject("a tensor has the wrong shape", "'", kWName, "' is ",
                            detail::ShapeText{given, 5}, ", not ", detail::ShapeText{expected, 5},
                            ": '", kXName, "' has ", problem.c, " channels in ", problem.groups,
                            " groups");
    }

    static bool checkActivation(const Args& args, Rules rules) {
        using namespace detail::conv;
        const int activation = args.scalars[kActivationSlot].i32;
        if (activation < 0 || activation > static_cast<int>(ConvActivation::HardSwish))
            return rules.reject("activation must be from 0 to 5", activation);
        return args.scalars[kClampMinSlot].f32 <= args.scalars[kClampMaxSlot].f32 ||
               rules.reject("clamp_min must be at most clamp_max, and neither may be NaN");
    }
};

} // namespace rocm_ck
