#include "api/kernel.hpp"

#include <rocm_ck/detail/family_adapter.hpp>

#include <algorithm>
#include <limits>

using namespace rocm_ck::host;

static_assert(sizeof(rocm_ck_args) == sizeof(rocm_ck::Args) &&
                  offsetof(rocm_ck_args, batch_strides) == offsetof(rocm_ck::Args, batch_strides),
              "the C API's Args must match the schema's");

rocm_ck_kernel::rocm_ck_kernel(const Candidate& chosen, Backend& backend, int device)
    : info_(*chosen.info), spec_(chosen.spec), backend_(&backend), device_(device),
      workgroup_size_(info_.descriptor ? info_.descriptor->header.workgroup_size : 0),
      takes_args_(info_.descriptor && info_.descriptor->header.parameter_bytes == 0) {
    const DeviceFacts& facts = backend.devices()[static_cast<std::size_t>(device)];
    const rocm_ck::TargetInfo* known = facts.target.info();
    compute_units_ = facts.compute_units;
    lds_limit_ = known != nullptr ? static_cast<std::uint64_t>(known->ldsBytes())
                                  : std::numeric_limits<std::uint64_t>::max();
}

void rocm_ck_kernel::load(const std::shared_ptr<const Image>& image) {
    if (module_)
        return;
    std::shared_ptr<const Module> module = acquireModule(*backend_, device_, image);
    for (std::size_t pass = 0; pass < info_.passes.size(); ++pass)
        functions_[pass] = backend_->findFunction(device_, module->handle, info_.passes[pass]);
    module_ = std::move(module);
    loaded_.store(true, std::memory_order_release);
}

void rocm_ck_kernel::release() {
    loaded_.store(false, std::memory_order_release);
    module_.reset();
}

void rocm_ck_kernel::requireSchema(bool wanted) const {
    if ((spec_.decoded != nullptr) != wanted)
        refuse(ROCM_CK_INVALID_ARGUMENT, wanted ? "it has no schema, so launch it with a grid and "
                                                  "ordinary arguments"
                                                : "it has a schema, so launch it with Args");
}

void rocm_ck_kernel::requireLoaded() const {
    if (!loaded_.load(std::memory_order_acquire))
        refuse(ROCM_CK_RELEASED, "its module has been released; load it again");
}

std::int64_t rocm_ck_kernel::workspaceSize(const ProblemValues& problem) const {
    requireSchema(true);
    FamilyMessage message{};
    rocm_ck_plan plan{};
    const rocm_ck_status status = spec_.family->plan_problem(spec_.decoded.get(), problem.data(),
                                                             compute_units_, &plan, message.data());
    if (status != ROCM_CK_OK)
        refuse(status, message.data());
    return plan.workspace_bytes;
}

void rocm_ck_kernel::planWithoutTable(const rocm_ck_args& args, const std::uint8_t* scalar_types,
                                      rocm_ck_steps& steps) const {
    FamilyMessage message; // NOLINT(*-member-init): written before it is read, on failure only
    rocm_ck_plan plan{};
    const rocm_ck_status status = spec_.family->plan_launch(
        spec_.decoded.get(), &args, scalar_types, compute_units_, &plan, message.data());
    if (status != ROCM_CK_OK)
        refuse(status, message.data());
    const auto workspace = reinterpret_cast<std::uintptr_t>(args.workspace_ptr);
    if (plan.workspace_bytes > 0 && (workspace == 0 || workspace % 16 != 0))
        refuse(ROCM_CK_INVALID_ARGUMENT, "it needs a workspace of ", plan.workspace_bytes,
               " bytes, aligned to 16");
    steps.workspace_bytes = plan.workspace_bytes;
    steps.count = static_cast<std::size_t>(std::clamp(plan.passes, 0, rocm_ck::kMaxPasses));
    for (std::uint32_t pass = 0; pass < steps.count; ++pass) {
        const auto& [x, y, z] = plan.grids[pass];
        steps.steps[pass] = {pass, {x, y, z}, 0, 0, 0, 0};
    }
}

void rocm_ck_kernel::lower(const rocm_ck_args& args, const std::uint8_t* scalar_types,
                           rocm_ck_steps& steps) const {
    requireSchema(true);
    steps.size = sizeof steps;
    if (const rocm_ck_declared_family* family = declarationOf(*spec_.family)) {
        FamilyMessage message; // NOLINT(*-member-init): written before it is read, on failure only
        const rocm_ck_status status = family->lower(spec_.decoded.get(), &args, scalar_types,
                                                    compute_units_, &steps, message.data());
        if (status != ROCM_CK_OK)
            refuse(status, message.data());
    } else {
        planWithoutTable(args, scalar_types, steps);
    }
    if (steps.count > 0 && steps.steps[steps.count - 1].pass >= info_.passes.size())
        refuse(ROCM_CK_INVALID_CODE_OBJECT, "it has fewer passes than its spec needs");
    for (const rocm_ck_step& step : std::span(steps.steps, steps.count))
        if (step.tensor_maps > 0)
            backend_->encode(device_, {reinterpret_cast<rocm_ck::detail::TensorMap*>(
                                           steps.parameters + step.parameter_offset),
                                       step.tensor_maps});
}

void rocm_ck_kernel::launch(const rocm_ck_steps& steps, const rocm_ck_args& args,
                            void* stream) const {
    for (const rocm_ck_step& step : std::span(steps.steps, steps.count)) {
        const auto& [x, y, z] = step.grid;
        const auto lds = static_cast<std::uint32_t>(info_.passes[step.pass].dynamic_lds_bytes);
        const Bytes parameters =
            takes_args_ ? Bytes(reinterpret_cast<const char*>(&args), sizeof args)
                        : Bytes(steps.parameters + step.parameter_offset, step.parameter_size);
        const rocm_ck_launch_shape shape{{x, y, z}, {workgroup_size_, 1, 1}, lds};
        if (step.tensor_maps > 0)
            backend_->launchMapped(device_, functions_[step.pass], shape, step.cluster, parameters,
                                   stream);
        else
            backend_->launch(device_, functions_[step.pass], shape, parameters, stream);
    }
}

void rocm_ck_kernel::launch(const rocm_ck_args& args, const std::uint8_t* scalar_types,
                            void* stream) const {
    requireSchema(true);
    requireLoaded();
    rocm_ck_steps steps; // NOLINT(*-member-init): lower() fills in what is used
    lower(args, scalar_types, steps);
    launch(steps, args, stream);
}

void rocm_ck_kernel::checkShape(const rocm_ck_launch_shape& shape) const {
    const Function& function = info_.passes[0];
    const std::uint64_t limit =
        function.max_workgroup_size > 0 ? function.max_workgroup_size : rocm_ck::kMaxWorkgroupSize;
    std::uint64_t threads = 1;
    for (int axis = 0; axis < 3; ++axis) {
        if (shape.grid[axis] == 0 || shape.block[axis] == 0)
            refuse(ROCM_CK_INVALID_ARGUMENT, "the grid or the block is empty");
        threads *= shape.block[axis];
        if (threads > limit)
            refuse(ROCM_CK_LAUNCH_LIMIT, "a block of ", shape.block[0], " x ", shape.block[1],
                   " x ", shape.block[2], " threads exceeds its limit of ", limit);
    }
    // Within these limits y and z cannot reach 2^32 threads, so checkGrid() looks only at x.
    const auto gridFits = [&](rocm_ck::Rules rules) {
        return rocm_ck::checkGrid(shape.grid[0], shape.grid[1], shape.grid[2], shape.block[0],
                                  rules);
    };
    if (!gridFits(rocm_ck::detail::silentRules())) {
        rocm_ck::Verdict verdict;
        gridFits(rocm_ck::Rules(verdict));
        refuse(ROCM_CK_LAUNCH_LIMIT, verdict.message());
    }
    if (function.lds_bytes + shape.dynamic_lds_bytes > lds_limit_)
        refuse(ROCM_CK_LAUNCH_LIMIT, function.lds_bytes, " + ", shape.dynamic_lds_bytes,
               " bytes of LDS exceed the device's ", lds_limit_);
}

void rocm_ck_kernel::launchPlain(const rocm_ck_launch_shape& shape,
                                 std::span<const rocm_ck_argument> arguments, void* stream) const {
    requireSchema(false);
    requireLoaded();
    checkShape(shape);
    const std::vector<Parameter>& parameters = info_.passes[0].parameters;
    if (arguments.size() != parameters.size())
        refuse(ROCM_CK_INVALID_ARGUMENT, "it takes ", parameters.size(), " arguments, not ",
               arguments.size());
    const auto kind = [](bool is_pointer) { return is_pointer ? "a pointer" : "a value"; };
    alignas(64) std::array<char, kMaxParameterBytes> packed; // NOLINT(*-member-init): filled below
    std::size_t end = 0;
    for (std::size_t i = 0; i < parameters.size(); ++i) {
        const Parameter& parameter = parameters[i];
        const rocm_ck_argument& argument = arguments[i];
        const bool same_kind =
            parameter.may_be_pointer || (argument.is_pointer != 0) == parameter.is_pointer;
        if (argument.size != parameter.size || !same_kind || argument.value == nullptr)
            refuse(ROCM_CK_INVALID_ARGUMENT, "argument ", i, " must be ",
                   kind(parameter.is_pointer), " of ", parameter.size, " bytes, not ",
                   kind(argument.is_pointer != 0), " of ",
                   argument.value != nullptr ? argument.size : 0);
        if (parameter.offset < end || !fits(parameter.offset, parameter.size, packed.size()))
            refuse(ROCM_CK_LAUNCH_LIMIT, "its arguments overlap, or exceed ", packed.size(),
                   " bytes");
        std::memset(packed.data() + end, 0, parameter.offset - end);
        std::memcpy(packed.data() + parameter.offset, argument.value, parameter.size);
        end = parameter.offset + parameter.size;
    }
    backend_->launch(device_, functions_[0], shape, {packed.data(), end}, stream);
}
