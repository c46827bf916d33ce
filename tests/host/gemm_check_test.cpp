// Does `check` tell a right GEMM from a wrong one? A plain GEMM, written here from the manual's
// account of Args, gives it both kinds of result.
#include "../../rocm_ck/tests/random_gemm.hpp"
#include "check/gemm/trial_tensors.hpp"

#include <rocm_ck/narrow_types.hpp>

#include <gmock/gmock.h>

#include <cmath>
#include <cstring>
#include <map>

namespace rocm_ck::test {
namespace {

using namespace host;
using enum DataType;
using testing::HasSubstr;

enum class Fault {
    None,
    DroppedKTile,
    SwappedFlavour,
    SwappedNibbles,
    WrongScaleGroup,
    WrongScaleBlock,
    WrongGroupWeights,
    UnwrittenElement,
    StrayWrite,
};

DataType otherFlavour(DataType dtype) {
    switch (dtype) {
    case FP8_FNUZ: return FP8_OCP;
    case BF8_FNUZ: return BF8_OCP;
    case FP8_OCP: return FP8_FNUZ;
    case BF8_OCP: return BF8_FNUZ;
    default: return dtype;
    }
}

template <class T>
float readAs(const std::uint8_t* address) {
    T value;
    std::memcpy(&value, address, sizeof value);
    return static_cast<float>(value);
}

/// Computes in FP32, as a kernel does, on tensors in the CPU's memory.
class PlainGemm {
public:
    PlainGemm(const GemmSpec& spec, const Args& args, Fault fault)
        : spec_(spec), args_(args), fault_(fault) {}

    void run() {
        const Shape& out = args_.tensors[2].lengths;
        for (batch_ = 0; batch_ < args_.batch_count; ++batch_) {
            const index_t first = spec_.grouped ? offset(batch_) : 0;
            const index_t end = spec_.grouped ? offset(batch_ + 1) : out[0];
            std::vector<std::vector<Scaled>> columns(static_cast<std::size_t>(out[1]));
            for (index_t col = 0; col < out[1]; ++col)
                detail::at(columns, col) = line(1, col);
            for (index_t row = first; row < end; ++row) {
                const std::vector<Scaled> lhs = line(0, row);
                for (index_t col = 0; col < out[1]; ++col)
                    if (fault_ != Fault::UnwrittenElement || row != end - 1 || col != 0)
                        store(row, col, epilogue(product(lhs, detail::at(columns, col)), row, col));
            }
        }
        if (fault_ == Fault::StrayWrite)
            address(2, 0)[-1] = 0;
    }

private:
    struct Scaled {
        float element;
        float scale;
    };

    DataType dtypeOf(int slot) const { return detail::at(spec_.physical_tensors, slot).dtype; }

    std::uint8_t* address(int slot, long_index_t element) const {
        void* base = const_cast<void*>(detail::at(args_.tensors, slot).ptr);
        return static_cast<std::uint8_t*>(base) + element * dataTypeBits(dtypeOf(slot)) / 8;
    }

    float read(int slot, long_index_t element) const {
        const DataType dtype = slot < 2 && fault_ == Fault::SwappedFlavour
                                   ? otherFlavour(dtypeOf(slot))
                                   : dtypeOf(slot);
        const std::uint8_t* bytes = address(slot, element);
        if (dtype == FP32 || dtype == I32)
            return dtype == FP32 ? readAs<float>(bytes) : readAs<std::int32_t>(bytes);
        if (dtype == I8)
            return readAs<std::int8_t>(bytes);
        const bool is_high =
            dataTypeBits(dtype) == 4 && (element % 2 == 1) != (fault_ == Fault::SwappedNibbles);
        const int bits = dataTypeBits(dtype) == 16 ? bytes[0] | bytes[1] << 8 : bytes[0];
        const float value =
            decodeNarrow(dtype, static_cast<std::uint16_t>(is_high ? bits >> 4 : bits));
        // The one flavour's -0 is the other's NaN, which would give the fault away too easily.
        return fault_ == Fault::SwappedFlavour && std::isnan(value) ? 0 : value;
    }

    index_t offset(index_t group) const {
        return static_cast<index_t>(read(spec_.groupOffsets().args_slot, group));
    }

    long_index_t start(int slot) const {
        const bool follows_rows = slot == 0 || slot == 2 ||
                                  (spec_.lhs_group_size > 0 && slot == spec_.lhsScale().args_slot);
        if ((spec_.grouped && follows_rows) || (slot == 1 && fault_ == Fault::WrongGroupWeights))
            return 0;
        return batch_ * detail::at(args_.batch_strides, slot);
    }

    long_index_t strided(int slot, index_t row, index_t col) const {
        const Strides& strides = detail::at(args_.tensors, slot).strides;
        return start(slot) + row * strides[0] + col * strides[1];
    }

    float element(int operand, index_t line, index_t k) const {
        if (operand == 0)
            return read(0, strided(0, line, k));
        if (spec_.pipeline != Pipeline::Preshuffle)
            return read(1, strided(1, k, line));
        const int per_piece = 128 / dataTypeBits(dtypeOf(1));
        const long_index_t pieces = detail::ceilDiv(args_.tensors[1].lengths[0], per_piece);
        return read(1, start(1) +
                           ((line / 16 * pieces + k / per_piece) * 16 + line % 16) * per_piece +
                           k % per_piece);
    }

    float scale(int operand, index_t line, index_t k) const {
        const int group_size = operand == 0 ? spec_.lhs_group_size : spec_.group_size;
        if (group_size == 0)
            return 1;
        const int slot = (operand == 0 ? spec_.lhsScale() : spec_.scale()).args_slot;
        index_t block = line / (operand == 0 ? spec_.lhs_block_size : spec_.block_size);
        index_t group = k / group_size;
        if (fault_ == Fault::WrongScaleBlock && block == 1)
            block = 0;
        if (fault_ == Fault::WrongScaleGroup && group == 1)
            group = 0;
        if (!spec_.preshuffle_scales)
            return read(slot,
                        operand == 0 ? strided(slot, block, group) : strided(slot, group, block));
        const long_index_t groups = detail::ceilDiv(args_.tensors[0].lengths[1], group_size);
        return read(slot, start(slot) + (block / 16 * groups + group) * 16 + block % 16);
    }

    std::vector<Scaled> line(int operand, index_t which) const {
        std::vector<Scaled> values;
        for (index_t k = 0; k < args_.tensors[0].lengths[1]; ++k)
            if (fault_ != Fault::DroppedKTile || k / spec_.block_tile.k != 1)
                values.push_back({element(operand, which, k), scale(operand, which, k)});
        return values;
    }

    float product(const std::vector<Scaled>& lhs, const std::vector<Scaled>& rhs) const {
        float total = 0;
        float run = 0;
        for (std::size_t k = 0; k < lhs.size(); ++k) {
            run += lhs[k].element * rhs[k].element;
            if (k + 1 == lhs.size() || lhs[k + 1].scale != lhs[k].scale ||
                rhs[k + 1].scale != rhs[k].scale)
                total += std::exchange(run, 0) * (lhs[k].scale * rhs[k].scale);
        }
        const DataType acc = spec_.acc_dtype;
        return dataTypeBits(acc) == 16 ? decodeNarrow(acc, encodeNarrow(acc, total)) : total;
    }

    float epilogue(float x, index_t row, index_t col) const {
        int slot = 3;
        for (int i = 0; i < spec_.num_epilogue_ops; ++i) {
            const EpilogueOp op = detail::at(spec_.epilogue_ops, i);
            const float d = readsDTensor(op) ? read(slot, strided(slot, row, col)) : 0;
            slot += readsDTensor(op) ? 1 : 0;
            switch (op) {
            case EpilogueOp::Add: x += d; break;
            case EpilogueOp::Mul: x *= d; break;
            case EpilogueOp::Relu: x = x > 0 ? x : 0; break;
            case EpilogueOp::FastGelu: x /= 1 + std::exp(-1.702F * x); break;
            case EpilogueOp::Gelu: x *= std::erfc(-x / std::sqrt(2.0F)) / 2; break;
            case EpilogueOp::Silu: x /= 1 + std::exp(-x); break;
            case EpilogueOp::Sigmoid: x = 1 / (1 + std::exp(-x)); break;
            default: ADD_FAILURE() << "random specs have no " << enumName(op);
            }
        }
        return x;
    }

    void store(index_t row, index_t col, float value) const {
        const DataType dtype = dtypeOf(2);
        auto bits = std::bit_cast<std::uint32_t>(value);
        if (isInteger(dtype))
            bits = static_cast<std::uint32_t>(std::lrint(clampTo(dtype, value)));
        else if (dtype != FP32)
            bits = encodeNarrow(dtype, value);
        std::memcpy(address(2, strided(2, row, col)), &bits,
                    static_cast<std::size_t>(dataTypeBits(dtype) / 8));
    }

    const GemmSpec& spec_;
    const Args& args_;
    Fault fault_;
    index_t batch_ = 0;
};

/// What `check` would say of a kernel with this fault.
std::string verdictOn(const GemmSpec& spec, Fault fault, std::vector<GemmTrial> trials = {}) {
    if (trials.empty())
        trials = edgeTrials(spec);
    for (const GemmTrial& trial : trials) {
        GemmTrialTensors tensors(spec, trial);
        const Args args = tensors.upload(Device::cpu());
        GemmProblem problem;
        Verdict verdict;
        EXPECT_TRUE(Family<GemmSpec>::readProblem(spec, args, problem, Rules(verdict)) &&
                    Family<GemmSpec>::canRun(spec, problem, Rules(verdict)))
            << trial.str() << ": " << verdict.message();
        PlainGemm(spec, args, fault).run();
        if (std::string difference = tensors.difference(); !difference.empty())
            return difference;
    }
    return {};
}

bool canHave(const GemmSpec& spec, Fault fault) {
    // A sigmoid that is rounded to an integer says next to nothing of its argument.
    if (spec.hasEpilogueOp(EpilogueOp::Sigmoid) && isInteger(spec.output().dtype))
        return fault == Fault::UnwrittenElement;
    switch (fault) {
    case Fault::SwappedFlavour: return otherFlavour(spec.lhs().dtype) != spec.lhs().dtype;
    // Swapping them in both operands changes only the order of a sum.
    case Fault::SwappedNibbles:
        return dataTypeBits(spec.rhs().dtype) == 4 && dataTypeBits(spec.lhs().dtype) != 4;
    case Fault::WrongScaleGroup:
    case Fault::WrongScaleBlock: return detail::gemm::hasScales(spec);
    default: return true;
    }
}

TEST(GemmCheck, AcceptsRightResultsAndRefusesEachFault) {
    std::map<Fault, int> tried;
    for (std::uint64_t seed = 1; seed <= 60; ++seed) {
        SCOPED_TRACE(testing::Message() << "seed " << seed);
        RandomGemm random(seed);
        const GemmSpec spec = random.spec(random.signature(), GpuTarget::cpu).value;
        EXPECT_EQ(verdictOn(spec, Fault::None), "");
        EXPECT_EQ(verdictOn(spec, Fault::None, {manyTilesTrial(spec), sharedTilesTrial(spec, 2)}),
                  "");
        EXPECT_EQ(verdictOn(spec, Fault::StrayWrite), "it wrote outside the output");
        for (const Fault fault : {Fault::DroppedKTile, Fault::SwappedFlavour, Fault::SwappedNibbles,
                                  Fault::WrongScaleGroup, Fault::WrongScaleBlock,
                                  Fault::WrongGroupWeights, Fault::UnwrittenElement}) {
            if (!canHave(spec, fault))
                continue;
            ++tried[fault];
            EXPECT_THAT(verdictOn(spec, fault), HasSubstr("element ("))
                << "fault " << static_cast<int>(fault);
        }
    }
    EXPECT_EQ(tried.size(), 7U);
    for (const auto& [fault, specs] : tried)
        EXPECT_GE(specs, 5) << "fault " << static_cast<int>(fault);
}

// Tolerances grow with K, with the splits, and as the output narrows.
TEST(GemmCheck, SeesOneTileDroppedFromALongSumWithACoarseOutput) {
    const std::vector<GemmTrial> trial = {{16, 16, 8192}};
    for (const DataType operands : {FP32, FP16, BF16, I8, FP8_FNUZ, BF8_FNUZ, FP8_OCP, BF8_OCP})
        for (const DataType out : {FP32, BF16, operands == I8 ? I32 : BF8_OCP}) {
            SCOPED_TRACE(testing::Message() << enumName(operands) << " to " << enumName(out));
            const Signature signature{.dtype = operands,
                                      .tensors = {Tensor{"C", out}},
                                      .ops = {GemmOp{"A", "B", "C", operands == I8 ? I32 : FP32}}};
            GemmAlgorithm algorithm = defaultAlgorithm(signature, GpuTarget::cpu);
            algorithm.k_batch = 16;
            const Checked<GemmSpec> spec = tryMakeSpec(signature, algorithm, GpuTarget::cpu);
            ASSERT_TRUE(spec) << spec.message();
            EXPECT_EQ(verdictOn(spec.value, Fault::None, trial), "");
            EXPECT_NE(verdictOn(spec.value, Fault::DroppedKTile, trial), "");
            EXPECT_EQ(verdictOn(spec.value, Fault::SwappedFlavour, trial).empty(),
                      !canHave(spec.value, Fault::SwappedFlavour));
        }
}

TEST(GemmCheck, GivesEachProblemOnlyTheErrorOfItsDtypes) {
    const Signature signature{.dtype = FP32, .ops = {GemmOp{"A", "B", "C"}}};
    const GemmSpec exact =
        tryMakeSpec(signature, defaultAlgorithm(signature, GpuTarget::cpu), GpuTarget::cpu).value;
    GemmSpec coarse = exact;
    coarse.acc_dtype = FP16;
    GemmTrialTensors tensors(exact, edgeTrials(exact)[0]);
    const Args args = tensors.upload(Device::cpu());
    PlainGemm(coarse, args, Fault::None).run();
    EXPECT_THAT(tensors.difference(), HasSubstr("element ("));
}

} // namespace
} // namespace rocm_ck::test
