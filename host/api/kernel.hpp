// A kernel on one device, and the checks that stand between a caller and its launch.
#pragma once

#include "api/modules.hpp"
#include "catalogue/search.hpp"

#include <rocm_ck/family.hpp>

#include <array>
#include <atomic>
#include <span>

struct rocm_ck_kernel {
public:
    rocm_ck_kernel(const rocm_ck::host::Candidate& chosen, rocm_ck::host::Backend& backend,
                   int device);

    const std::string& name() const { return info_.name; }

    std::uint64_t operationKey() const {
        return info_.descriptor ? info_.descriptor->header.operation_key : 0;
    }
    void requireLoaded() const;

    /// The catalog serialises these two.
    void load(const std::shared_ptr<const rocm_ck::host::Image>& image);
    void release();

    std::int64_t workspaceSize(const rocm_ck::host::ProblemValues& problem) const;
    /// Unless they fail, these allocate nothing and take no lock.
    void launch(const rocm_ck_args& args, const std::uint8_t* scalar_types, void* stream) const;
    /// The same in two parts, so that an operation can check all of its kernels first.
    void lower(const rocm_ck_args& args, const std::uint8_t* scalar_types,
               rocm_ck_steps& steps) const;
    void launch(const rocm_ck_steps& steps, const rocm_ck_args& args, void* stream) const;
    void launchPlain(const rocm_ck_launch_shape& shape, std::span<const rocm_ck_argument> arguments,
                     void* stream) const;

private:
    template <class... Pieces>
    [[noreturn]] ROCM_CK_COLD void refuse(rocm_ck_status status, const Pieces&... pieces) const {
        throw rocm_ck::host::Error(status, "kernel '", name(), "': ", pieces...);
    }
    void requireSchema(bool wanted) const;
    void planWithoutTable(const rocm_ck_args& args, const std::uint8_t* scalar_types,
                          rocm_ck_steps& steps) const;
    void checkShape(const rocm_ck_launch_shape& shape) const;

    rocm_ck::host::KernelInfo info_;
    rocm_ck::host::KnownSpec spec_;
    rocm_ck::host::Backend* backend_;
    int device_;
    int compute_units_;
    std::uint32_t workgroup_size_;
    bool takes_args_; ///< whole, and not its family's lowered parameters
    std::uint64_t lds_limit_;
    std::shared_ptr<const rocm_ck::host::Module> module_;
    std::array<void*, rocm_ck::kMaxPlanSteps> functions_{};
    std::atomic<bool> loaded_{false};
};
