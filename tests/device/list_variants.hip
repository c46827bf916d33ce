// Prints, for each shipped source and each target, the fingerprints of the variants that it keeps.
#include <rocm_ck/device/elementwise/kernel.hpp>
#include <rocm_ck/device/gemm/kernel.hpp>
#include <rocm_ck/device/rowwise/kernel.hpp>

#include <cstdio>

template <class Variants>
int printVariants(const char* source, const Variants& variants) {
    rocm_ck::TargetSet::anywhere().for_each([&](rocm_ck::GpuTarget target) {
        for (const auto& variant : variants)
            if (const auto made = variantSpec(variant, target))
                std::printf("%s %s %lx\n", source, gpuTargetName(target), fingerprint(made.value));
    });
    return 0;
}

#undef ROCM_CK_EXPORT_VARIANTS
#define ROCM_CK_EXPORT_VARIANTS(list) const int printed_##list = printVariants(__FILE_NAME__, list)

#if __has_include("shipped_sources.inc")
#include "shipped_sources.inc"
#endif

int main() {}
