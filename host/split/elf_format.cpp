// ELF executables and shared libraries.
#include "split/link_shim.hpp"

namespace rocm_ck::host {
namespace {

class LinkedElf final : public FileFormat {
public:
    explicit LinkedElf(const File& file) : fat_(file) {}

    const std::vector<FatSection>& sections() const override { return fat_.code; }
    std::span<const WrapperSite> wrappers() const override { return fat_.wrappers; }

    void requireSplittable() const override {
        if (fat_.has(cudaBundles()))
            requireCudaHook(fat_);
    }

    void rewrite(const Replacement& replacement, const std::string& path) const override {
        OutputFile out(path);
        ElfRewriter rewriter(fat_, replacement, out);
        if (replacement.marker != nullptr)
            linkShim(fat_, rewriter, replacement.shim);
        rewriter.write();
        out.commit();
        rewriter.verify(File(path));
    }

private:
    FatBinary fat_;
};

} // namespace

std::unique_ptr<FileFormat> openLinkedElf(const File& file) {
    return std::make_unique<LinkedElf>(file);
}

} // namespace rocm_ck::host
