// What a code object says about itself: its target and its kernels.
#pragma once

#include "base/bytes.hpp"
#include "object/descriptor.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace rocm_ck::host {

struct Parameter {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    bool is_pointer = false;
    bool may_be_pointer = false; ///< the compiler did not say
};

/// One entry point, as the compiler's metadata describes it.
struct Function {
    std::string symbol;
    std::vector<Parameter> parameters; ///< without the hidden ones, which the runtime fills in
    std::uint64_t max_workgroup_size = 0;
    std::uint64_t wavefront_size = 0; ///< 0 where any will do
    std::uint64_t lds_bytes = 0;
    std::uint64_t dynamic_lds_bytes = 0; ///< that a launch must ask for, beyond `lds_bytes`
    std::uint64_t scratch_bytes = 0;
    std::uint64_t vector_registers = 0;
    std::uint64_t scalar_registers = 0;
};

/// A schema kernel has a descriptor and one function for each pass. A plain one is one function.
struct KernelInfo {
    std::string name;
    std::optional<Descriptor> descriptor;
    std::vector<Function> passes;
};

/// CUDA counts its versions like this: 12040 is 12.4.
inline constexpr int kCudaMajor = 1000;
inline constexpr int kCudaMinor = 10;

/// What the reader of one format finds, before descriptors and functions are paired.
struct ObjectContents {
    std::string target;
    int version = 0;
    std::vector<Function> functions;
    std::vector<Descriptor> descriptors;
};

struct CodeObject {
    std::string target;
    int version = 0; ///< AMD's code object version; the oldest CUDA driver that loads it; on `cpu`,
                     ///< 1 if it needs FMA
    std::vector<KernelInfo> kernels;
};

inline constexpr std::uint64_t kMaxParameterBytes = 4096;

/// Malformed unless this is a sound code object whose descriptors agree with its metadata.
CodeObject inspectCodeObject(Bytes bytes);

/// The target, if the ELF header alone tells it.
std::optional<std::string> targetFromHeader(Bytes head);

} // namespace rocm_ck::host
