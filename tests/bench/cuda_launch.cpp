// What a launch through librocm_ck costs the calling thread, against cuLaunchKernel on the same
// code. Needs an NVIDIA GPU.
#include "backend/cuda_driver.hpp"
#include "object/code_object.hpp"
#include "pack/pack.hpp"
#include "timing.hpp"

#include <rocm_ck/gemm_spec.hpp>
#include <rocm_ck/operators.hpp>

#include <cstdio>

using namespace rocm_ck;
using namespace rocm_ck::host;

namespace {

/// No fp32 kernel has tensor maps, so its parameters are easy to make by hand.
constexpr auto kProduct =
    makeRequest(Signature{.dtype = DataType::FP32, .ops = {GemmOp{"a", "b", "c"}}});
constexpr index_t kSize = 64;

void check(int status) {
    if (status != 0)
        throw Error(ROCM_CK_RUNTIME_ERROR, "the CUDA driver failed with error ", status);
}

/// The kernel that the library chose, loaded once more by hand.
struct ByHand {
    void* function = nullptr;
    GridDim grid;
    detail::gemm::Parameters parameters{};
    detail::DescriptorHeader shape{};

    ByHand(const CudaDriver& cuda, const Catalog& catalog, const Availability& answer,
           const Args& args) {
        const std::vector<InstalledKernel> all = catalog.list().value();
        const InstalledKernel& installed = *std::ranges::find_if(all, [&](const auto& each) {
            return each.name == answer.kernel && each.pack == answer.pack;
        });
        const auto opened = pack::Pack::open(installed.pack);
        const std::string image(opened->read(opened->find(installed.entry).at(0)).view());
        const CodeObject object = inspectCodeObject(image);
        const KernelInfo& info =
            *std::ranges::find(object.kernels, answer.kernel, &KernelInfo::name);
        shape = info.descriptor.value_or(Descriptor{}).header;
        const GemmSpec spec = decodeSpec<GemmSpec>(installed.encoding).value;
        const GemmProblem problem{kSize, kSize, kSize};
        const LaunchPlan plan = launchPlan(spec, problem, 1);
        grid = plan.grids[0];
        parameters = Family<GemmSpec>::lower(spec, args, problem, plan);
        void* module = nullptr;
        check(cuda.moduleLoadDataEx(&module, image.c_str(), 0, nullptr, nullptr));
        check(cuda.moduleGetFunction(&function, module, info.passes[0].symbol.c_str()));
        check(cuda.funcSetAttribute(function, 8, static_cast<int>(shape.lds_bytes)));
    }
};

/// Short rounds from an idle device, so that the driver's queue never fills and makes us wait.
template <class Direct, class Ours>
void compare(const char* what, Device device, Direct direct, Ours ours) {
    constexpr int kLaunches = 100;
    constexpr std::size_t kRounds = 301;
    const auto round = [&](auto launch) {
        device.synchronize().orThrow();
        return nanosecondsOf([&] {
                   for (int i = 0; i < kLaunches; ++i)
                       launch();
               }) /
               kLaunches;
    };
    std::vector<double> theirs;
    std::vector<double> mine;
    std::vector<double> ratios;
    while (mine.size() < kRounds) {
        // In this order, a steady drift in the machine's speed cancels.
        const std::array times = {round(direct), round(ours), round(ours), round(direct)};
        theirs.push_back((times[0] + times[3]) / 2);
        mine.push_back((times[1] + times[2]) / 2);
        ratios.push_back(mine.back() / theirs.back());
    }
    std::ranges::sort(theirs);
    std::ranges::sort(mine);
    std::ranges::sort(ratios);
    std::printf("| %s | %.0f ns | %.0f ns | %.3f |\n", what, mine[kRounds / 2], theirs[kRounds / 2],
                ratios[kRounds / 2]);
}

} // namespace

int main() try {
    const Catalog catalog;
    const Device device = Device::cuda(0);
    const Query query(kProduct, {kSize, kSize, kSize});
    const Kernel kernel = catalog.load(device, query).value();
    const std::vector<float> ones(std::size_t{kSize} * kSize, 1);
    const DeviceBuffer operand = DeviceBuffer::copyOf(device, ones).value();
    const DeviceBuffer product = DeviceBuffer::copyOf(device, ones).value();
    const Args args = Arguments(kProduct)
                          .tensor("a", operand.data(), {kSize, kSize})
                          .tensor("b", operand.data(), {kSize, kSize})
                          .tensor("c", product.data(), {kSize, kSize})
                          .args();

    const CudaDriver cuda = CudaDriver::open();
    void* context = nullptr;
    check(cuda.primaryCtxRetain(&context, 0));
    check(cuda.ctxPushCurrent(context));
    ByHand hand(cuda, catalog, catalog.query(device, query), args);
    void* parameter = &hand.parameters;
    const auto direct = [&] {
        check(cuda.launchKernel(hand.function, hand.grid.x, hand.grid.y, hand.grid.z,
                                hand.shape.workgroup_size, 1, 1, hand.shape.lds_bytes, nullptr,
                                &parameter, nullptr));
    };
    std::printf("%s\n\n| Launch | librocm_ck | cuLaunchKernel | Ratio |\n|---|--:|--:|--:|\n",
                kernel.name());
    compare("cuLaunchKernel against itself", device, direct, direct);
    NamedOperation prepared = operationOf(
        catalog, GemmCall{{operand.data(), DataType::FP32, {kSize, kSize}, {kSize, 1}},
                          {operand.data(), DataType::FP32, {kSize, kSize}, {1, kSize}},
                          {product.data(), DataType::FP32, {kSize, kSize}, {kSize, 1}}});
    prepared.prepare(device).orThrow();
    compare("A prepared operation", device, direct, [&] { prepared.run().orThrow(); });
    compare("A loaded kernel", device, direct, [&] { kernel.launch(args).orThrow(); });
    compare("Chosen by Signature and size before each launch", device, direct,
            [&] { catalog.load(device, query)->launch(args).orThrow(); });
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
