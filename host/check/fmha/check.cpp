// Checks each attention kernel alone, on a few problems that reach its edges.
#include "check/checks.hpp"
#include "check/fmha/trial.hpp"

#include <functional>

namespace rocm_ck::host::fmha {
namespace {

/// What a spec says about the problems that its kernel takes.
struct Subject {
    Attention options;
    int hdim_q, hdim_v;
    int pad_q, pad_v;
    int query_multiple = 1;
    bool is_general = false; ///< each case then takes other options, of those that it has
};

struct Case {
    TrialShape shape;
    int trim = 0; ///< taken off each head size, as far as the kernel's padding allows
    int window_left = -1;
    int window_right = -1;
    bool top_left = false; ///< for a GENERIC mask
};

std::vector<Case> casesFor(const Subject& subject, Device device) {
    const bool masked = subject.options.mask != FmhaMaskType::NO_MASK;
    std::vector<Case> cases = {
        {{{{134, 139}}}, 0, -1, 9},
        // With more queries than keys, a diagonal from the bottom right masks whole rows.
        {{{{19, 5}, {19, 5}}, 2, 1, 0, 0, true}, 3, 2, 1},
        {{{masked ? SequenceLengths{70, 200} : SequenceLengths{1, 65}}}, 8, 20, -1, true},
        {{{{2, 3}}, 4, 2}},
        {{{{3, 0}}}},
        {{{{0, 3}}}}};
    if (subject.options.mode == FmhaMode::GROUP) {
        if (!subject.is_general)
            cases[0].shape.sequences = {{3, 2}, {134, 70}, {2, 139}};
        cases[1].shape.sequences = {{19, 5}, {0, 4}, {3, 0}, {2, 9}};
    }
    // Its tiles are so large that only these go round its buffers, or skip a tile.
    if (device.name().starts_with("cuda")) {
        cases.push_back({{{{300, 421}}, 2, 1}});
        cases.push_back({{{{530, 390}}}, 0, 150, 30});
    }
    return cases;
}

int trimmed(int hdim, int trim, int pad) {
    return pad == 0 ? hdim : hdim - static_cast<int>(detail::ceilDiv(trim, pad)) * pad;
}

/// Between them, the cases have each option that a general kernel can take, with and without
/// others.
Attention someOf(const Attention& all, std::size_t number) {
    using enum FmhaMaskType;
    constexpr std::array kMasks = {BOTTOM_RIGHT_CAUSAL, GENERIC, GENERIC, NO_MASK};
    Attention some = all;
    some.mask = kMasks.at(number % kMasks.size());
    some.mode = number % 3 == 1 ? all.mode : FmhaMode::BATCH;
    some.bias_type = number % 2 == 1 ? all.bias_type : FmhaBiasType::NONE;
    some.bias_type = number == 2 ? FmhaBiasType::ALIBI : some.bias_type;
    some.dropout.probability = number == 1 || number == 2 ? all.dropout.probability : 0;
    some.softcap = number % 4 == 2 || number == 3 ? 1.5F : 0;
    return some;
}

/// `run` returns the first difference, or nothing.
CheckOutcome runCases(Device device, const Subject& subject,
                      const std::function<std::string(Trial&, const Case&)>& run) {
    std::vector<std::string> sizes;
    for (Case& one : casesFor(subject, device)) {
        TrialShape& shape = one.shape;
        Attention options =
            subject.is_general ? someOf(subject.options, sizes.size()) : subject.options;
        shape.hdim_q = trimmed(subject.hdim_q, one.trim, subject.pad_q);
        shape.hdim_v = trimmed(subject.hdim_v, one.trim, subject.pad_v);
        shape.misalign_q = shape.awkward && subject.pad_q == 1;
        shape.misalign_v = shape.awkward && subject.pad_v == 1;
        for (SequenceLengths& lengths : shape.sequences)
            lengths.queries = static_cast<int>(
                detail::ceilDiv(lengths.queries, subject.query_multiple) * subject.query_multiple);
        if (options.mask != FmhaMaskType::NO_MASK)
            options.window_left = one.window_left;
        if (options.mask == FmhaMaskType::GENERIC)
            options.window_right = one.window_right;
        Trial trial(device, options, shape, sizes.size());
        if (subject.is_general && sizes.size() % 4 != 0)
            trial.addSinks();
        if (const std::string difference = run(trial, one); !difference.empty())
            return {false, cat(shape.str(), ": ", difference)};
        sizes.push_back(shape.str());
    }
    return {true, join(sizes, " ")};
}

template <class Spec>
Subject scoreSubject(const Spec& spec) {
    return {{.dtype = spec.dtype,
             .mask = spec.mask_type,
             .bias_type = spec.bias_type,
             .dropout = {spec.has_dropout ? 0.3F : 0, 0x123456789abcdef, 0x100000007},
             .mode = spec.mode},
            spec.hdim_q,
            spec.hdim_v,
            spec.pad_hdim_q,
            spec.pad_hdim_v,
            1,
            requires { Spec::kIsGeneral; }};
}

/// The spec's own options, or for a general kernel the trial's.
template <class Spec>
FmhaBwdDQDKDVSpec optionsOf(const Spec& spec, const Trial& trial, const Case& one) {
    FmhaBwdDQDKDVSpec options{};
    if constexpr (std::is_same_v<Spec, FmhaBwdDQDKDVSpec>)
        return spec;
    options.dtype = spec.dtype;
    options.bias_type = trial.attention.bias_type;
    options.mask_type = trial.attention.mask;
    options.has_bias_grad = options.bias_type != FmhaBiasType::NONE && trial.attention.softcap == 0;
    options.is_deterministic = one.trim == 0;
    if constexpr (std::is_same_v<Spec, FmhaBwdGeneralSpec>) {
        options.has_bias_grad &= spec.has_bias_grad;
        options.is_deterministic &= spec.is_deterministic;
    }
    return options;
}

/// Sets the slots that an Attention has no words for. Returns RANDVAL.
template <class Spec>
TrialTensor& addScoreExtras(const Spec& spec, Trial& trial, const Case& one, Device device,
                            Args& args) {
    if (trial.attention.mask == FmhaMaskType::GENERIC && one.top_left) {
        args.scalars[slots::MASK_TYPE].i32 = static_cast<int>(FmhaMaskType::TOP_LEFT_CAUSAL);
        for (Trial::Sequence& sequence : trial.sequences)
            sequence.inputs.top_left = true;
    }
    TrialTensor& drawn = trial.likeScores("RANDVAL", DataType::U8);
    if constexpr (requires { Spec::kIsGeneral; })
        args = generalArgs(args, optionsOf(spec, trial, one));
    else if (trial.attention.dropout.probability > 0 && one.shape.awkward)
        args.tensors[slots::RANDVAL] = drawn.upload(device);
    return drawn;
}

/// A kernel need not write the numbers of masked scores.
void compareDrawn(const Args& args, TrialTensor& drawn, const Trial::Sequence& sequence) {
    if (args.tensors[slots::RANDVAL].ptr == nullptr)
        return;
    const SequenceInputs& in = sequence.inputs;
    Cube<Bounded> bytes(in.q.heads, in.q.rows, in.k.rows);
    bytes.forEach([&](int head, int query, int key) {
        bytes(head, query, key) = {
            static_cast<double>(detail::fmha::DropoutStream::topByte(in.draw(head, query, key))),
            in.isVisible(query, key) ? 0 : kInfinity};
    });
    drawn.compare(sequence.queries, bytes);
}

void fillWithValues(TrialTensor& tensor, Place place, const Cube<Bounded>& cube, double factor) {
    cube.forEach([&](int head, int row, int col) {
        tensor.data().set(tensor.index(place, head, row, col), cube(head, row, col).value * factor);
    });
}

template <class Spec>
CheckOutcome checkForward(const Catalog& catalog, Device device, const InstalledKernel& installed) {
    const auto spec = decodeSpec<Spec>(installed.encoding).value;
    const Kernel kernel = catalog.load(device, installed.name).value();
    return runCases(device, scoreSubject(spec), [&](Trial& trial, const Case& one) {
        TrialTensor& out = trial.likeOut("O");
        TrialTensor& lse = trial.perQuery("LSE");
        const bool wants_lse = one.shape.heads_k == 1;
        trial.attention.out = out.upload(device);
        if (wants_lse)
            trial.attention.lse = lse.upload(device);
        Args args = forwardArgs(trial.args());
        TrialTensor& drawn = addScoreExtras(spec, trial, one, device, args);
        kernel.launch(args).orThrow();
        trial.download();
        for (const Trial::Sequence& sequence : trial.sequences) {
            const Forward expected = referenceForward(sequence.inputs);
            out.compare(sequence.queries, expected.out);
            if (wants_lse)
                lse.compare(sequence.queries, expected.lse);
            compareDrawn(args, drawn, sequence);
        }
        return firstDifference({&lse, &out, &drawn});
    });
}

CheckOutcome checkRowSums(const Catalog& catalog, Device device, const InstalledKernel& installed) {
    const auto spec = decodeSpec<FmhaBwdOGradDotOSpec>(installed.encoding).value;
    const Kernel kernel = catalog.load(device, installed.name).value();
    const Subject subject{{.dtype = spec.dtype, .dropout = {0.5F}, .mode = spec.mode},
                          1,
                          spec.hdim_v,
                          0,
                          spec.pad_hdim_v ? 1 : 0,
                          spec.pad_seqlen_q ? 1 : spec.block_size};
    return runCases(device, subject, [&](Trial& trial, const Case&) {
        TrialTensor& out = trial.likeOut("O");
        TrialTensor& sums = trial.perQuery("D");
        std::vector<Cube<Bounded>> expected;
        for (const Trial::Sequence& sequence : trial.sequences) {
            const Cube<double>& d_out = sequence.inputs.d_out;
            Cube<double> values = trial.randomCube(d_out.heads, d_out.rows, d_out.cols);
            out.fill(sequence.queries, values);
            Cube<Bounded>& sum = expected.emplace_back(d_out.heads, d_out.rows, 1);
            values.forEach([&](int head, int row, int col) {
                sum(head, row, 0)
                    .addProduct({values(head, row, col)},
                                d_out(head, row, col) / sequence.inputs.keep_probability,
                                d_out.cols);
            });
        }
        trial.attention.out = out.upload(device);
        Scratch scratch;
        scratch.row_sums = sums.upload(device);
        kernel.launch(rowSumArgs(trial.args(), scratch)).orThrow();
        trial.download();
        for (std::size_t i = 0; i < expected.size(); ++i)
            sums.compare(trial.sequences[i].queries, expected[i]);
        return sums.difference();
    });
}

/// DQ_ACC. An awkward one uses NSPLITS to leave its last split alone, and DQ_ACC_BATCH_OFFSET to
/// move each sequence into the gap behind it.
struct Accumulator {
    int splits;
    bool uses_lists;
    int shift;
    TrialTensor& tensor;

    Accumulator(Trial& trial, const Case& one, bool deterministic)
        : splits(deterministic && one.trim != 8 ? 2 : 1),
          uses_lists(deterministic && one.shape.awkward),
          shift(uses_lists && trial.attention.mode == FmhaMode::GROUP ? 2 : 0),
          tensor(trial.likeQ("DQ_ACC", DataType::FP32, splits + (uses_lists ? 1 : 0))) {}

    Scratch upload(Device device) const {
        Scratch scratch;
        scratch.accumulator = tensor.upload(device);
        return scratch;
    }

    Place placeOf(const Trial::Sequence& sequence) const {
        return {sequence.queries.batch, sequence.queries.first_row + shift};
    }

    void addLists(Trial& trial, Args& args, int splits_slot, int offsets_slot) const {
        if (uses_lists)
            detail::at(args.tensors, splits_slot) = trial.list(std::vector{splits});
        if (shift == 0)
            return;
        std::vector<long_index_t> offsets;
        offsets.reserve(trial.sequences.size());
        for (const Trial::Sequence& sequence : trial.sequences)
            offsets.push_back(tensor.index(placeOf(sequence), 0, 0, 0));
        detail::at(args.tensors, offsets_slot) = trial.list(offsets);
    }
};

/// Launches once more, and compares every split with what the first launch left there.
bool repeatsItself(const Kernel& kernel, const Args& args, Trial& trial, TrialTensor& accumulator) {
    const auto snapshot = [&] {
        std::vector<std::uint64_t> bits(accumulator.strides()[4] *
                                        args.tensors[slots::DQ_ACC].lengths[4]);
        for (std::size_t i = 0; i < bits.size(); ++i)
            bits[i] =
                std::bit_cast<std::uint64_t>(accumulator.data().get(static_cast<long_index_t>(i)));
        return bits;
    };
    const std::vector<std::uint64_t> first = snapshot();
    kernel.launch(args).orThrow();
    trial.download();
    return snapshot() == first;
}

template <class Spec>
std::string runGradients(const Spec& spec, const Kernel& kernel, Device device, Trial& trial,
                         const Case& one) {
    const FmhaBwdDQDKDVSpec options = optionsOf(spec, trial, one);
    const Accumulator d_q(trial, one, options.is_deterministic);
    TrialTensor& d_k = trial.likeK("DK");
    TrialTensor& d_v = trial.likeV("DV");
    TrialTensor& d_bias = trial.likeScores("DBIAS", spec.dtype);
    trial.gradients.d_k = d_k.upload(device);
    trial.gradients.d_v = d_v.upload(device);
    TrialTensor& d_sinks = trial.perHead("DSINKS");
    if (options.has_bias_grad)
        trial.gradients.d_bias = d_bias.upload(device);
    if (trial.attention.sinks.ptr != nullptr)
        trial.gradients.d_sinks = d_sinks.uploadAsList(device);
    Args args = gradientArgs(trial.args(), d_q.upload(device));
    d_q.addLists(trial, args, slots::NSPLITS, slots::DQ_ACC_BATCH_OFFSET);
    TrialTensor& drawn = addScoreExtras(spec, trial, one, device, args);

    TrialTensor& lse = trial.perQuery("LSE");
    TrialTensor& row_sums = trial.perQuery("D");
    std::vector<Backward> expected;
    for (const auto& [inputs, queries, keys] : trial.sequences) {
        const Forward forward = referenceForward(inputs);
        const Cube<Bounded> sums = referenceRowSums(inputs, forward, true);
        fillWithValues(lse, queries, forward.lse, 1);
        fillWithValues(row_sums, queries, sums, 1 / double{inputs.keep_probability});
        expected.push_back(referenceBackward(inputs, forward, sums));
    }
    args.tensors[slots::LSE] = lse.upload(device);
    args.tensors[slots::D] = row_sums.upload(device);

    kernel.launch(args).orThrow();
    trial.download();
    if (options.is_deterministic && !repeatsItself(kernel, args, trial, d_q.tensor))
        return "DQ_ACC differs between two launches";
    for (std::size_t i = 0; i < expected.size(); ++i) {
        const Trial::Sequence& sequence = trial.sequences[i];
        d_q.tensor.compare(d_q.placeOf(sequence), expected[i].d_q, d_q.splits);
        d_k.compare(sequence.keys, expected[i].d_k);
        d_v.compare(sequence.keys, expected[i].d_v);
        if (options.has_bias_grad)
            d_bias.compare(sequence.queries, expected[i].d_bias);
        compareDrawn(args, drawn, sequence);
    }
    if (trial.attention.sinks.ptr != nullptr)
        d_sinks.compare({}, sinkGradients(expected));
    return firstDifference({&d_v, &d_bias, &d_k, &d_q.tensor, &d_sinks, &drawn});
}

template <class Spec>
CheckOutcome checkGradients(const Catalog& catalog, Device device,
                            const InstalledKernel& installed) {
    const auto spec = decodeSpec<Spec>(installed.encoding).value;
    const Kernel kernel = catalog.load(device, installed.name).value();
    return runCases(device, scoreSubject(spec), [&](Trial& trial, const Case& one) {
        return runGradients(spec, kernel, device, trial, one);
    });
}

CheckOutcome checkConversion(const Catalog& catalog, Device device,
                             const InstalledKernel& installed) {
    namespace own = fmha_bwd_convert_dq_slots;
    const auto spec = decodeSpec<FmhaBwdConvertDQSpec>(installed.encoding).value;
    const Kernel kernel = catalog.load(device, installed.name).value();
    const Subject subject{{.dtype = spec.dtype, .mode = spec.mode},
                          spec.hdim_q,
                          1,
                          spec.pad_hdim_q ? 1 : 0,
                          0,
                          spec.pad_seqlen_q ? 1 : detail::fmha::kAccumulatorRows};
    return runCases(device, subject, [&](Trial& trial, const Case& one) {
        const Accumulator parts(trial, one, spec.is_deterministic);
        std::vector<Cube<Bounded>> expected;
        for (const Trial::Sequence& sequence : trial.sequences) {
            const Cube<double>& q = sequence.inputs.q;
            Cube<Bounded>& sum = expected.emplace_back(q.heads, q.rows, q.cols);
            for (int split = 0; split < parts.splits; ++split) {
                Cube<double> part = trial.randomCube(q.heads, q.rows, q.cols);
                parts.tensor.fill(parts.placeOf(sequence), part, split);
                for (std::size_t i = 0; i < part.values.size(); ++i)
                    sum.values[i].addProduct({part.values[i]}, 1, parts.splits);
            }
            for (Bounded& element : sum.values)
                element = element.roundedTo(spec.dtype);
        }
        TrialTensor& d_q = trial.likeQ("DQ", spec.dtype);
        trial.gradients.d_q = d_q.upload(device);
        Args args = conversionArgs(trial.args(), parts.upload(device), spec.mode);
        parts.addLists(trial, args, own::nsplitsSlot(spec), own::DQ_ACC_BATCH_OFFSET_GROUP);
        kernel.launch(args).orThrow();
        trial.download();
        for (std::size_t i = 0; i < expected.size(); ++i)
            d_q.compare(trial.sequences[i].queries, expected[i]);
        return d_q.difference();
    });
}

} // namespace

CheckKernel checkFor(std::string_view family) {
    if (family == Family<FmhaFwdSpec>::name)
        return checkForward<FmhaFwdSpec>;
    if (family == Family<FmhaFwdGeneralSpec>::name)
        return checkForward<FmhaFwdGeneralSpec>;
    if (family == Family<FmhaBwdOGradDotOSpec>::name)
        return checkRowSums;
    if (family == Family<FmhaBwdDQDKDVSpec>::name)
        return checkGradients<FmhaBwdDQDKDVSpec>;
    if (family == Family<FmhaBwdGeneralSpec>::name)
        return checkGradients<FmhaBwdGeneralSpec>;
    return family == Family<FmhaBwdConvertDQSpec>::name ? checkConversion : nullptr;
}

} // namespace rocm_ck::host::fmha
