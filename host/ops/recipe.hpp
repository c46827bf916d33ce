// How an operation's arguments become those of its kernels. A family's own operation has one
// kernel. A folder here may define operations of several.
#pragma once

#include <rocm_ck/declared_family.hpp>
#include <rocm_ck/request_fields.hpp>

#include <memory>
#include <span>

namespace rocm_ck::host {

/// What to ask a catalog for.
struct KernelRequest {
    std::uint64_t operation_key = 0; ///< 0 leaves the kernel to a recipe's fallback()
    Verdict words;
    detail::SizeValues problem{};
};

class Recipe {
public:
    virtual ~Recipe() = default;

    virtual const FamilyTable& table() const = 0;
    virtual std::size_t kernelCount() const { return 1; }
    /// The one that an answer names.
    virtual std::size_t mainKernel() const { return 0; }
    /// The bytes through which the kernels hand results to each other.
    virtual std::int64_t scratchBytes(const Args&) const { return 0; }
    /// Allocates nothing. `scratch` is null until the operation runs.
    virtual Args argsOf(std::size_t kernel, const Args& args, void* scratch) const = 0;
    /// For what argsOf() gave. Throws Error if no kernel could take that.
    virtual KernelRequest requestOf(std::size_t kernel, const Args& kernel_args) const = 0;
    /// Gives argsOf() and requestOf() for each kernel that is not installed, or refuses the
    /// problem.
    virtual const Recipe* fallback() const { return nullptr; }
};

struct NamedRecipe {
    const char* name;
    /// Null once the fields' rules have refused something.
    std::unique_ptr<Recipe> (*make)(RequestFields& fields, Rules rules);
};

} // namespace rocm_ck::host
