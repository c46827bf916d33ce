// Every installed GEMM on tensors whose elements lie more than 2^31 apart. The problems are small
// and the strides huge, so the CPU needs little memory for them.
//
// ROCM_CK_TEST_DEVICE=cuda:0 or hip:0 runs them on a GPU instead, which needs 9 GB for each tensor.
#include "base/environment.hpp"
#include "check/gemm/trial_tensors.hpp"

#include <rocm_ck/host.hpp>

#include <gtest/gtest.h>

#include <sys/mman.h>

#include <algorithm>
#include <memory>
#include <set>

namespace rocm_ck::test {
namespace {

using namespace host;

enum class Far { Lines, Batches };

/// In elements. On the CPU, even half of a tensor is beyond 32 bits. A GPU pays for the gaps.
long_index_t farDistance(Device device, int element_bits) {
    constexpr long_index_t k31Bits = long_index_t{1} << 31;
    if (device.id().backend == ROCM_CK_BACKEND_CPU)
        return 6 * k31Bits;
    return (element_bits > 16 ? k31Bits : 2 * k31Bits) + 64;
}

/// Address space that takes memory only where it is touched, if the device allows that.
std::shared_ptr<void> reserve(Device device, std::size_t bytes) {
    if (device.id().backend != ROCM_CK_BACKEND_CPU) {
        auto buffer = std::make_shared<DeviceBuffer>(DeviceBuffer::allocate(device, bytes).value());
        return {buffer, buffer->data()};
    }
    void* memory = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        throw Failure(ROCM_CK_OUT_OF_MEMORY, "cannot reserve " + std::to_string(bytes) + " bytes");
    ::madvise(memory, bytes, MADV_NOHUGEPAGE);
    return {memory, [bytes](void* mapping) { ::munmap(mapping, bytes); }};
}

/// A copy on the device of one tensor in the CPU's memory, with its lines or batches far apart.
class SpreadTensor {
public:
    /// Changes `args` to describe the copy.
    SpreadTensor(Device device, const GemmSpec& spec, int slot, Far far, Args& args)
        : device_(device), bits_(dataTypeBits(detail::at(spec.physical_tensors, slot).dtype)) {
        TensorArg& tensor = detail::at(args.tensors, slot);
        long_index_t& batch_stride = detail::at(args.batch_strides, slot);
        const bool is_lhs_scale = spec.lhs_group_size > 0 && slot == spec.lhsScale().args_slot;
        const bool is_scale =
            is_lhs_scale || (spec.group_size > 0 && slot == spec.scale().args_slot);
        const bool is_offsets = spec.grouped && slot == spec.groupOffsets().args_slot;
        const bool is_shuffled =
            detail::gemm::isPreshuffled(spec, slot) || (is_scale && spec.preshuffle_scales);
        const bool is_shared =
            is_offsets || (spec.grouped && (slot == 0 || slot == 2 || is_lhs_scale));
        const std::size_t outer = tensor.strides[0] > tensor.strides[1] ? 0 : 1;

        // A tensor without lines of its own moves in one piece.
        source_ = static_cast<char*>(const_cast<void*>(tensor.ptr));
        batches_ = is_shared ? 1 : args.batch_count;
        lines_ = is_shuffled || is_offsets ? 1 : tensor.lengths[outer];
        length_ = is_shuffled  ? batch_stride
                  : is_offsets ? tensor.lengths[0]
                               : tensor.strides[outer];
        source_batch_stride_ = batch_stride;

        const long_index_t distance = farDistance(device, bits_);
        line_stride_ = far == Far::Lines && lines_ > 1
                           ? detail::ceilDiv(distance, 64 * (lines_ - 1)) * 64
                           : length_;
        const long_index_t extent = (lines_ - 1) * line_stride_ + length_;
        batch_stride_ = far == Far::Batches ? distance : detail::ceilDiv(extent, 64) * 64;
        memory_ = reserve(device, bytes((batches_ - 1) * batch_stride_ + extent));
        forEachLine([&](char* source, char* copy) {
            return rocm_ck_upload(device_.id(), copy, source, bytes(length_));
        });

        tensor.ptr = memory_.get();
        batch_stride = batch_stride_;
        if (lines_ > 1)
            tensor.strides[outer] = line_stride_;
    }

    void copyBack() const {
        forEachLine([&](char* source, char* copy) {
            return rocm_ck_download(device_.id(), source, copy, bytes(length_));
        });
    }

private:
    std::size_t bytes(long_index_t elements) const {
        return static_cast<std::size_t>(elements * bits_ / 8);
    }

    template <class Copy>
    void forEachLine(Copy copy) const {
        char* const spread = static_cast<char*>(memory_.get());
        for (long_index_t batch = 0; batch < batches_; ++batch)
            for (long_index_t line = 0; line < lines_; ++line)
                Status(copy(source_ + bytes(batch * source_batch_stride_ + line * length_),
                            spread + bytes(batch * batch_stride_ + line * line_stride_)))
                    .orThrow();
    }

    Device device_;
    int bits_;
    char* source_;
    long_index_t batches_;
    long_index_t lines_;
    long_index_t length_;
    long_index_t source_batch_stride_;
    long_index_t line_stride_;
    long_index_t batch_stride_;
    std::shared_ptr<void> memory_;
};

std::string runSpread(const Kernel& kernel, Device device, const GemmSpec& spec, Far far) {
    // Far lines: both within one tile, and from one tile to the next.
    const auto [m, n, k] = spec.block_tile;
    const GemmTrial trial = far == Far::Lines ? GemmTrial{2 * m, 2 * n, 2 * k, 1, Spacing::Gaps}
                                              : GemmTrial{m, n, k, 2, Spacing::Gaps};
    GemmTrialTensors tensors(spec, trial);
    Args args = tensors.upload(Device::cpu());
    std::vector<SpreadTensor> spread;
    spread.reserve(kMaxPhysicalTensors);
    for (int slot = 0; slot < spec.num_physical_tensors; ++slot)
        spread.emplace_back(device, spec, slot, far, args);

    GemmProblem problem;
    Verdict left_to_launch;
    Family<GemmSpec>::readProblem(spec, args, problem, Rules(left_to_launch));
    const auto workspace_bytes = static_cast<std::size_t>(kernel.workspaceSize(problem).value());
    const DeviceBuffer workspace = DeviceBuffer::allocate(device, workspace_bytes + 16).value();
    args.workspace_ptr = workspace.data();
    kernel.launch(args).orThrow();
    device.synchronize().orThrow();
    spread[2].copyBack();
    return tensors.difference();
}

TEST(LargeGemm, ReachesElementsBeyondThe31BitLimit) {
    const std::string named(environmentOrEmpty("ROCM_CK_TEST_DEVICE"));
    const Device device = Device::parse(named.empty() ? "cpu" : named).value();
    device.synchronize().orThrow();
    const Catalog catalog;
    std::set<std::string> done;
    for (const InstalledKernel& installed : catalog.list().value()) {
        const Availability answer = catalog.query(device, installed.name);
        if (installed.family != "gemm" || !answer || answer.pack != installed.pack ||
            answer.code_target != installed.code_target || !done.insert(installed.name).second)
            continue;
        const GemmSpec spec = decodeSpec<GemmSpec>(installed.encoding).value;
        const Kernel kernel = catalog.load(device, installed.name).value();
        for (const Far far : {Far::Lines, Far::Batches}) {
            SCOPED_TRACE(installed.name + (far == Far::Lines ? ", far lines" : ", far batches"));
            EXPECT_NO_THROW(EXPECT_EQ(runSpread(kernel, device, spec, far), ""));
        }
    }
    EXPECT_FALSE(done.empty()) << "no GEMM is installed for " << device.name();
    std::printf("%zu kernels ran on %s\n", done.size(), device.name().c_str());
}

} // namespace
} // namespace rocm_ck::test
