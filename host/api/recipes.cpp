// Finds an operation by its name: a built-in one of several kernels, or a family's own.
#include "api/c_calls.hpp"
#include "api/operation.hpp"
#include "ops/builtin_families.hpp"

#include <set>

namespace rocm_ck::host {
namespace {

class FamilyRecipe : public Recipe {
public:
    FamilyRecipe(const rocm_ck_declared_family& family, void* spec)
        : family_(family), spec_(spec, family.base.close) {}

    const FamilyTable& table() const override {
        return *static_cast<const FamilyTable*>(family_.table(spec_.get()));
    }

    Args argsOf(std::size_t, const Args& given, void*) const override {
        Args args = given;
        family_.derive_scalars(reinterpret_cast<rocm_ck_args*>(&args));
        return args;
    }

    KernelRequest requestOf(std::size_t, const Args& args) const override {
        KernelRequest request;
        FamilyMessage text{};
        if (family_.read_problem(spec_.get(), reinterpret_cast<const rocm_ck_args*>(&args),
                                 request.problem.data(), text.data()) != ROCM_CK_OK)
            throw Error(ROCM_CK_INVALID_ARGUMENT, family_.base.name, ": ", text.data());
        request.operation_key = family_.operation(spec_.get(), text.data());
        request.words.append(text.data());
        return request;
    }

private:
    const rocm_ck_declared_family& family_;
    std::unique_ptr<void, void (*)(void*)> spec_;
};

/// Of several with one name, a catalog uses the first.
std::vector<const rocm_ck_declared_family*> familiesWithFields(const rocm_ck_catalog& catalog) {
    std::vector<const rocm_ck_declared_family*> found;
    std::set<std::string_view> names;
    for (const rocm_ck_family* family : catalog.families())
        if (const rocm_ck_declared_family* declared = declarationOf(*family);
            declared != nullptr && declared->from_fields != nullptr &&
            names.insert(family->name).second)
            found.push_back(declared);
    return found;
}

} // namespace

std::unique_ptr<Recipe> makeRecipe(const rocm_ck_catalog& catalog, std::string_view name,
                                   const char* const* fields) {
    std::vector<std::string_view> known;
    for (const rocm_ck_declared_family* family : familiesWithFields(catalog)) {
        if (known.emplace_back(family->base.name) != name)
            continue;
        FamilyMessage message{};
        if (void* spec = family->from_fields(fields, nullptr, nullptr, message.data()))
            return std::make_unique<FamilyRecipe>(*family, spec);
        throw Error(ROCM_CK_INVALID_ARGUMENT, name, ": ", message.data());
    }
    for (const NamedRecipe& recipe : builtinRecipes()) {
        if (known.emplace_back(recipe.name) != name)
            continue;
        Verdict verdict;
        RequestFields reader(fields, Rules(verdict));
        if (std::unique_ptr<Recipe> made = recipe.make(reader, Rules(verdict)))
            return made;
        throw Error(ROCM_CK_INVALID_ARGUMENT, name, ": ", verdict.message());
    }
    throw Error(ROCM_CK_INVALID_ARGUMENT, "there is no operation '", name, "'; there are ",
                join(known, ", "));
}

void listFields(const rocm_ck_catalog& catalog, rocm_ck_records& rows) {
    struct Listing {
        rocm_ck_records& rows;
        const char* operation;
    };
    const auto listener = [](void* context, const char* field, const char* fallback,
                             const char* choices) {
        const Listing& listing = *static_cast<const Listing*>(context);
        listing.rows.rows.push_back({{"operation", listing.operation},
                                     {"field", field},
                                     {"default", fallback},
                                     {"choices", choices}});
    };
    for (const rocm_ck_declared_family* family : familiesWithFields(catalog)) {
        Listing listing{rows, family->base.name};
        FamilyMessage ignored{};
        family->base.close(family->from_fields(nullptr, listener, &listing, ignored.data()));
    }
    for (const NamedRecipe& recipe : builtinRecipes()) {
        Listing listing{rows, recipe.name};
        Verdict ignored;
        RequestFields reader(nullptr, Rules(ignored), listener, &listing);
        recipe.make(reader, Rules(ignored));
    }
}

} // namespace rocm_ck::host
