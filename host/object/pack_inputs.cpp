#include "object/pack_inputs.hpp"

#include "object/code_object.hpp"
#include "object/code_sections.hpp"
#include "object/kernel_keys.hpp"
#include "object/ptx.hpp"
#include "object/strip.hpp"

#include <algorithm>
#include <filesystem>

namespace rocm_ck::host {
namespace {

namespace fs = std::filesystem;

std::string withoutExtension(fs::path path) { return path.replace_extension().string(); }

void listDirectoryInputs(const fs::path& root, std::vector<InputFile>& files) {
    constexpr int kMaxDepth = 40; // reached only through a loop of links
    const std::size_t before = files.size();
    const std::size_t prefix = (root / "").native().size();
    for (fs::recursive_directory_iterator next(root,
                                               fs::directory_options::follow_directory_symlink);
         next != fs::recursive_directory_iterator(); ++next) {
        const std::string& path = next->path().native();
        if (fileNameOf(path).starts_with('.'))
            next.disable_recursion_pending();
        else if (next.depth() > kMaxDepth)
            throw Error(ROCM_CK_IO_ERROR, path, " is nested too deeply: do links form a loop?");
        else if (!next->is_directory())
            files.push_back({path, withoutExtension(path.substr(prefix))});
    }
    if (files.size() == before)
        throw Error(ROCM_CK_INVALID_ARGUMENT, root.string(), " holds no files");
}

pack::Object prepareCodeObject(Buffer bytes, const InputOptions& options) {
    if (options.strip_debug && hasElfMagic(bytes.view()))
        bytes = stripDebug(std::move(bytes));
    std::vector<pack::SecondaryKey> keys;
    if (options.index_kernels) {
        const CodeObject object = inspectCodeObject(bytes.view());
        for (const KernelInfo& kernel : object.kernels) {
            const std::string record = kernel.descriptor ? kernel.descriptor->bytes() : "";
            keys.push_back({keyOfName(kernel.name), record});
            if (kernel.descriptor)
                keys.push_back({keyOfOperation(kernel.descriptor->header.operation_key), record});
        }
    }
    return {std::move(bytes), std::move(keys)};
}

/// A bundle may hold SPIR-V, bitcode, code that is not yet linked or anything else, and that is
/// packed as it is.
bool isLoadableGpuElf(Bytes bytes) {
    if (!hasElfMagic(bytes) || bytes.size() < sizeof(Elf64_Ehdr))
        return false;
    const auto header = load<Elf64_Ehdr>(bytes);
    return header.e_machine == EM_AMDGPU ||
           (header.e_machine == EM_CUDA && header.e_type != ET_REL);
}

} // namespace

std::vector<InputFile> listInputFiles(const std::vector<std::string>& paths) {
    std::vector<InputFile> files;
    for (const std::string& path : paths) {
        std::error_code opening_will_report_it;
        if (fs::is_directory(path, opening_will_report_it))
            listDirectoryInputs(path, files);
        else
            files.push_back({path, withoutExtension(fileNameOf(path))});
    }
    return files;
}

bool isPackInput(const File& file) {
    const Buffer head = file.head(kPtxHeadSize);
    return hasElfMagic(head.view()) || layoutOf(file) != FileLayout::Unknown ||
           looksLikePtx(head.view());
}

std::vector<pack::Item> ItemMaker::fromBundle(const std::string& path, const Bundle& bundle,
                                              const std::string& name,
                                              const BundleKind& kind) const {
    std::vector<pack::Item> items;
    const auto shared = std::make_shared<const Bundle>(bundle);
    for (const BundleEntry& entry : shared->entries) {
        if (entry.isPlaceholder())
            continue;
        const auto load = [maker = *this, path, shared, &entry, &kind] {
            return reading(cat(path, ", entry ", entry.id), [&]() -> pack::Object {
                Buffer bytes = kind.codeObject(maker.reader_->read(File(path), *shared, entry));
                if (!isLoadableGpuElf(bytes.view()))
                    return {std::move(bytes), {}};
                return prepareCodeObject(std::move(bytes), maker.options_);
            });
        };
        items.push_back(
            {name, entry.target(), path, entry.expanded_size.value_or(entry.size), load});
    }
    return items;
}

std::vector<pack::Item> ItemMaker::fromFile(const InputFile& input) const {
    const File file(input.path);
    return reading(input.path, [&] {
        if (!isPackInput(file))
            throw Malformed("it is not a code object, an offload bundle or a fat binary");
        const FileLayout layout = layoutOf(file);
        std::vector<pack::Item> items;
        std::size_t units = 0;
        for (CodeSection& section : codeSectionsOf(file)) {
            section.scan(file);
            const bool numbered = layout != FileLayout::Bundles || section.bundles.size() > 1;
            for (const Bundle& bundle : section.bundles) {
                const std::string name = numbered ? cat(input.name, "#", units) : input.name;
                std::ranges::move(fromBundle(input.path, bundle, name, *section.kind),
                                  std::back_inserter(items));
                ++units;
            }
        }
        if (!items.empty())
            return items;
        if (units > 0)
            throw Malformed("its bundles hold no code");
        if (layout == FileLayout::Pe || layout == FileLayout::Archive)
            throw Malformed("it holds no device code");

        pack::withinLimit(file.size(), pack::kMaxObjectSize, "bytes in an object");
        std::optional<std::string> target = targetFromHeader(file.head(kPtxHeadSize).view());
        if (!target)
            target = inspectCodeObject(file.read(0, file.size()).view()).target;
        const auto load = [path = input.path, size = file.size(), options = options_] {
            return reading(path,
                           [&] { return prepareCodeObject(File(path).read(0, size), options); });
        };
        items.push_back({input.name, *target, input.path, file.size(), load});
        return items;
    });
}

} // namespace rocm_ck::host
