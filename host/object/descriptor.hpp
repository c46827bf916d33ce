// The description that the device build leaves beside each schema kernel.
#pragma once

#include "base/bytes.hpp"

#include <rocm_ck/kernel_descriptor.hpp>

#include <string>

namespace rocm_ck::host {

struct Descriptor {
    detail::DescriptorHeader header{};
    std::string family;
    std::string name;
    std::string spec;

    static Descriptor parse(Bytes bytes) {
        ByteReader in(bytes);
        Descriptor descriptor;
        descriptor.header = in.fixed<detail::DescriptorHeader>();
        descriptor.family = in.take(descriptor.header.family_size);
        descriptor.name = in.take(descriptor.header.name_size);
        descriptor.spec = in.take(descriptor.header.spec_size);
        return descriptor;
    }

    std::string bytes() const { return cat(bytesOf(header), family, name, spec); }
};

} // namespace rocm_ck::host
