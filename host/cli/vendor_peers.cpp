#include "cli/vendor_peers.hpp"

#include "backend/vendors.hpp"

#include <algorithm>
#include <cstring>

namespace rocm_ck::cli {

using namespace host;

namespace {

struct BlasType {
    DataType ours;
    int cublas;
    int rocblas;
};
constexpr std::array<BlasType, 3> kBlasTypes = {
    {{DataType::FP32, 0, 151}, {DataType::FP16, 2, 150}, {DataType::BF16, 14, 168}}};

} // namespace

std::optional<double> copyRate(Device device, Stopwatch& stopwatch) {
    const std::int32_t backend = device.id().backend;
    // Far more than the caches hold.
    const std::size_t bytes = std::size_t{backend == ROCM_CK_BACKEND_CPU ? 64U : 512U} << 20;
    const char* name =
        backend == ROCM_CK_BACKEND_CUDA ? "cuMemcpyDtoDAsync_v2" : "hipMemcpyDtoDAsync";
    SharedLibrary runtime;
    if (backend != ROCM_CK_BACKEND_CPU) {
        runtime = vendorOf(backend).open();
        if (void (*call)() = nullptr; !runtime.find(name, call))
            return {};
    }
    const DeviceBuffer from = DeviceBuffer::allocate(device, bytes).value();
    const DeviceBuffer to = DeviceBuffer::allocate(device, bytes).value();
    if (backend == ROCM_CK_BACKEND_CPU)
        std::memset(from.data(), 1, bytes);
    const auto copy = [&](void* stream) {
        if (backend == ROCM_CK_BACKEND_CPU)
            std::memcpy(to.data(), from.data(), bytes);
        else
            runtime.call(name, to.data(), from.data(), bytes, stream);
    };
    // In a graph, a runtime may give the copy to a slower engine.
    double time = stopwatch.warmed(copy);
    for (int i = 0; i < 3; ++i)
        time = std::min(time, stopwatch.once(copy));
    return 2.0 * static_cast<double>(bytes) / time;
}

std::optional<VendorBlas> VendorBlas::open(Device device, const std::optional<std::string>& named) {
    if (device.id().backend == ROCM_CK_BACKEND_CPU || named == "none")
        return {};
    const bool is_cuda = device.id().backend == ROCM_CK_BACKEND_CUDA;
    std::vector<std::string> places = {"librocblas.so.5", "librocblas.so.4", "librocblas.so.0",
                                       "/opt/rocm/lib/librocblas.so"};
    if (is_cuda)
        places = {"libcublas.so.13", "libcublas.so.12", "/usr/local/cuda/lib64/libcublas.so"};
    for (const std::string& place : named ? std::vector{*named} : places)
        if (void* handle = ::dlopen(place.c_str(), RTLD_NOW | RTLD_LOCAL)) {
            SharedLibrary library;
            library.adopt(handle, place, is_cuda ? "cuBLAS" : "rocBLAS");
            return VendorBlas(std::move(library), is_cuda);
        }
    if (named)
        throw Error(ROCM_CK_NO_RUNTIME, "cannot open the BLAS: ", ::dlerror());
    return {};
}

VendorBlas::VendorBlas(SharedLibrary library, bool is_cuda)
    : library_(std::move(library)), is_cuda_(is_cuda) {
    library_.call(is_cuda ? "cublasCreate_v2" : "rocblas_create_handle", &handle_);
}

std::optional<Stopwatch::Enqueue> VendorBlas::product(const GemmSpec& spec,
                                                      const Args& args) const {
    const auto* type = std::ranges::find(kBlasTypes, spec.lhs().dtype, &BlasType::ours);
    if (type == kBlasTypes.end() || spec.num_physical_tensors != 3 || spec.num_epilogue_ops != 0 ||
        spec.rhs().dtype != type->ours || spec.output().dtype != type->ours ||
        spec.output().layout != Layout::Row || spec.pipeline == Pipeline::Preshuffle ||
        args.batch_count > 1)
        return {};
    const bool turns_lhs = spec.lhs().layout == Layout::Col;
    const bool turns_rhs = spec.rhs().layout == Layout::Col;
    // A BLAS has column-major matrices, so it computes the transposed output from rhs and lhs.
    return [=, this](void* stream) {
        const TensorArg& lhs = args.tensors[0];
        const TensorArg& rhs = args.tensors[1];
        const TensorArg& out = args.tensors[2];
        const auto [m, n, k] = std::array{out.lengths[0], out.lengths[1], lhs.lengths[1]};
        const int lhs_lead = turns_lhs ? m : k;
        const int rhs_lead = turns_rhs ? k : n;
        static constexpr float kOne = 1;
        static constexpr float kZero = 0;
        library_.call(is_cuda_ ? "cublasSetStream_v2" : "rocblas_set_stream", handle_, stream);
        if (is_cuda_) {
            constexpr int kComputeInFp32 = 68;
            constexpr int kAnyAlgorithm = -1;
            library_.call("cublasGemmEx", handle_, int{turns_rhs}, int{turns_lhs}, n, m, k, &kOne,
                          rhs.ptr, type->cublas, rhs_lead, lhs.ptr, type->cublas, lhs_lead, &kZero,
                          out.ptr, type->cublas, n, kComputeInFp32, kAnyAlgorithm);
        } else {
            constexpr int kAsItIs = 111; // and the next is transposed
            library_.call("rocblas_gemm_ex", handle_, kAsItIs + int{turns_rhs},
                          kAsItIs + int{turns_lhs}, n, m, k, &kOne, rhs.ptr, type->rocblas,
                          rhs_lead, lhs.ptr, type->rocblas, lhs_lead, &kZero, out.ptr,
                          type->rocblas, n, out.ptr, type->rocblas, n, kBlasTypes[0].rocblas, 0, 0,
                          0U);
        }
    };
}

} // namespace rocm_ck::cli
