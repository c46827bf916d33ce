// What `bench` holds kernels against: the runtime's own copy, and the vendor's BLAS.
#pragma once

#include "backend/shared_library.hpp"
#include "cli/stopwatch.hpp"

#include <rocm_ck/gemm_spec.hpp>

#include <optional>

namespace rocm_ck::cli {

/// Read and written bytes per nanosecond. Nothing if the runtime cannot copy within a stream.
std::optional<double> copyRate(Device device, Stopwatch& stopwatch);

/// rocBLAS or cuBLAS. The device must be current, as a Stopwatch makes it.
class VendorBlas {
public:
    /// Without a name it tries the usual ones, and may find none. A named one must open.
    static std::optional<VendorBlas> open(Device device, const std::optional<std::string>& named);

    const std::string& path() const { return library_.path; }

    /// Nothing unless it is one plain product, in a type and with an output that both have.
    std::optional<Stopwatch::Enqueue> product(const GemmSpec& spec, const Args& args) const;

private:
    VendorBlas(host::SharedLibrary library, bool is_cuda);

    host::SharedLibrary library_;
    bool is_cuda_;
    void* handle_ = nullptr; ///< lasts until the command exits
};

} // namespace rocm_ck::cli
