#include "catalogue/nearest.hpp"

#include "object/kernel_keys.hpp"

#include <algorithm>
#include <set>

namespace rocm_ck::host {
namespace {

using Fields = std::vector<std::string_view>;

std::string_view familyIn(std::string_view operation) {
    return operation.substr(0, operation.find(": "));
}

Fields fieldsIn(std::string_view operation) {
    const std::size_t colon = operation.find(": ");
    if (colon == std::string_view::npos || trim(operation.substr(colon + 1)).empty())
        return {};
    Fields fields = split(operation.substr(colon + 1), ',');
    std::ranges::transform(fields, fields.begin(), trim);
    return fields;
}

Fields without(Fields fields, const Fields& others) {
    std::erase_if(fields, [&](std::string_view each) { return std::ranges::count(others, each); });
    return fields;
}

struct Difference {
    std::string kernel;
    std::string has;
    std::string lacks;
    std::size_t size = 0;

    Difference(std::string name, const Fields& installed, const Fields& wanted)
        : kernel(std::move(name)) {
        const Fields own = without(installed, wanted);
        const Fields missing = without(wanted, installed);
        has = join(own, ", ");
        lacks = join(missing, ", ");
        size = std::max(own.size(), missing.size());
    }

    std::string str() const {
        return cat("the nearest is '", kernel, "', which ", has.empty() ? "lacks " : "has ", has,
                   has.empty() || lacks.empty() ? "" : " instead of ", lacks);
    }
};

} // namespace

std::string operationOf(const FamilyList& families, const Descriptor& descriptor) {
    try {
        const std::string fields = understand(families, descriptor).operation();
        return fields.empty() ? descriptor.family : cat(descriptor.family, ": ", fields);
    } catch (const Error&) {
        return descriptor.family;
    }
}

std::string describe(const Subject& subject) {
    if (!subject.name.empty())
        return cat("'", subject.name, "'");
    Fields fields = fieldsIn(subject.operation);
    std::erase_if(fields, [](std::string_view field) {
        return field.ends_with("=none") || field.ends_with("=0") || field.ends_with("=false");
    });
    const std::string_view family = familyIn(subject.operation);
    return cat(subject.fingerprint != 0 ? cat("the ", family, " spec ", hex(subject.fingerprint))
                                        : cat("this ", family, " operation"),
               fields.empty() ? "" : cat(" (", join(fields, ", "), ")"));
}

std::string nearestKernel(const std::vector<const pack::Pack*>& packs, const FamilyList& families,
                          const Subject& subject, const TargetId& device) {
    if (!subject.name.empty())
        return {};
    const auto isForDevice = [&](const pack::KeyRecord& record) {
        const std::optional<TargetId> code = TargetId::tryParse(record.target);
        return code && fitOf(*code, device).runs();
    };
    for (const pack::Pack* pack : packs)
        for (const pack::KeyRecord& record : pack->findKey(keyOfOperation(subject.operation_key)))
            if (isForDevice(record))
                return cat("the nearest is '", Descriptor::parse(record.value).name,
                           "', which computes the same with another algorithm");
    const Fields wanted = fieldsIn(subject.operation);
    if (wanted.empty())
        return {};
    std::vector<Difference> differences;
    std::set<std::uint64_t> seen;
    for (const pack::Pack* pack : packs)
        for (const pack::KeyRecord& record : pack->keys()) {
            if (!isNameKey(record.key) || record.value.empty() || !isForDevice(record))
                continue;
            const Descriptor descriptor = Descriptor::parse(record.value);
            if (descriptor.family != familyIn(subject.operation) ||
                !seen.insert(descriptor.header.operation_key).second)
                continue;
            const std::string operation = operationOf(families, descriptor);
            const Fields installed = fieldsIn(operation);
            if (!installed.empty() && installed != wanted)
                differences.emplace_back(descriptor.name, installed, wanted);
        }
    const auto nearest = std::ranges::min_element(
        differences, {}, [](const Difference& each) { return std::tie(each.size, each.kernel); });
    return nearest != differences.end() ? nearest->str() : "";
}

} // namespace rocm_ck::host
