// The op families that a catalog knows, behind their C tables.
#pragma once

#include "base/error.hpp"
#include "object/descriptor.hpp"

#include <rocm_ck/family.h>

#include <array>
#include <memory>
#include <string>
#include <vector>

namespace rocm_ck::host {

using FamilyMessage = std::array<char, ROCM_CK_MESSAGE_SIZE>;

/// Null for a family without a table.
inline const rocm_ck_declared_family* declarationOf(const rocm_ck_family& family) {
    return family.abi >= 2 ? reinterpret_cast<const rocm_ck_declared_family*>(&family) : nullptr;
}

inline bool meetsContract(const rocm_ck_family& family, const detail::DescriptorHeader& header) {
    const rocm_ck_declared_family* declared = declarationOf(family);
    if (header.contract == family.contract)
        return header.parameter_bytes == (declared != nullptr ? declared->parameter_bytes : 0);
    return declared != nullptr && header.contract == declared->args_contract &&
           header.parameter_bytes == 0;
}

struct KnownSpec {
    const rocm_ck_family* family = nullptr;
    std::shared_ptr<void> decoded;

    std::string json() const {
        std::string text(family->json(decoded.get(), nullptr, 0), '\0');
        family->json(decoded.get(), text.data(), text.size() + 1);
        return text;
    }

    /// What it computes, as "key=value, ...". Empty if the family does not say.
    std::string operation() const {
        FamilyMessage words{};
        if (const rocm_ck_declared_family* declared = declarationOf(*family))
            declared->operation(decoded.get(), words.data());
        const std::string_view text = words.data();
        const std::size_t colon = text.find(": ");
        return std::string(colon != text.npos ? text.substr(colon + 2) : "");
    }
};

using FamilyList = std::vector<const rocm_ck_family*>;

/// Throws ROCM_CK_KERNEL_TOO_NEW for a kernel that none of the families can launch.
inline KnownSpec understand(const FamilyList& families, const Descriptor& descriptor) {
    const detail::DescriptorHeader& header = descriptor.header;
    std::string cause = cat("its family '", descriptor.family, "' is unknown");
    for (const rocm_ck_family* family : families) {
        if (descriptor.family != family->name)
            continue;
        if (header.version != detail::kDescriptorVersion || !meetsContract(*family, header)) {
            cause = cat("it has descriptor version ", header.version, " and launch contract ",
                        header.contract, ", not ", detail::kDescriptorVersion, " and ",
                        family->contract);
            if (header.version == detail::kDescriptorVersion && header.contract == family->contract)
                cause = "its parameters have changed, but its family's contract was not raised";
            continue;
        }
        FamilyMessage message{};
        if (void* decoded = family->open(descriptor.spec.data(), descriptor.spec.size(),
                                         header.operation_key, header.fingerprint, message.data()))
            return {family, {decoded, family->close}};
        cause = message.data();
    }
    throw Error(ROCM_CK_KERNEL_TOO_NEW, "kernel '", descriptor.name, "' cannot be used: ", cause,
                "; upgrade the library that it belongs to");
}

} // namespace rocm_ck::host
