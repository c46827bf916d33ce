// The one table of targets. The schema, the loader, the build and the packages all read it.
#pragma once

#include <rocm_ck/gpu_target.hpp>
#include <rocm_ck/rules.hpp>

#include <array>
#include <optional>
#include <string_view>

namespace rocm_ck {

enum class ArchFamily { CDNA, RDNA, GCN, CPU, NVIDIA };

struct TargetInfo {
    enum class Matrix : std::uint8_t { None, Mfma, Wmma11, Wmma12, Wmma1250, Mma };
    enum class Fp8 : std::uint8_t { None, Fnuz, Ocp };
    enum class Features : std::uint8_t { None, Xnack, XnackSramecc };

    const char* name;
    ArchFamily family;
    int wavefront_size; ///< `cpu` also runs 32-lane kernels
    int lds_kib;        ///< the least of the GPUs that run its code
    Matrix matrix;
    Fp8 fp8;                  ///< the flavour that its arithmetic takes without widening
    bool mx;                  ///< has block-scaled matrix instructions
    Features features;        ///< what a target ID may pin
    int elf_machine;          ///< the low byte of a code object's e_flags
    std::string_view generic; ///< the generic target, or sm_80, whose code it also runs
    int compute_units;        ///< of a typical product; used only to rank kernels
    bool built_by_default;

    constexpr int ldsBytes() const { return lds_kib * 1024; }
    constexpr bool isGeneric() const { return std::string_view(name).ends_with("-generic"); }
    /// wgmma, bulk copies and clusters.
    constexpr bool isHopper() const { return std::string_view(name) == "sm_90"; }
    constexpr bool isAmdProcessor() const { return elf_machine != 0 && !isGeneric(); }
};

namespace detail {

using Matrix = TargetInfo::Matrix;
using Fp8 = TargetInfo::Fp8;
using Features = TargetInfo::Features;

// In GpuTarget's order. cmake/RocmCkTargetTable.cmake parses these lines: keep one row on each.
// clang-format off
inline constexpr std::array<TargetInfo, static_cast<std::size_t>(GpuTarget::_count)> kTargets = {{
    {"gfx90a",          ArchFamily::CDNA, 64,  64, Matrix::Mfma,     Fp8::None, false, Features::XnackSramecc, 0x3f, "",                104, true},
    {"gfx942",          ArchFamily::CDNA, 64,  64, Matrix::Mfma,     Fp8::Fnuz, false, Features::XnackSramecc, 0x4c, "gfx9-4-generic",  304, true},
    {"gfx950",          ArchFamily::CDNA, 64, 160, Matrix::Mfma,     Fp8::Ocp,  true,  Features::XnackSramecc, 0x4f, "gfx9-4-generic",  256, true},
    {"gfx1100",         ArchFamily::RDNA, 32,  64, Matrix::Wmma11,   Fp8::None, false, Features::None,         0x41, "gfx11-generic",    96, true},
    {"gfx1101",         ArchFamily::RDNA, 32,  64, Matrix::Wmma11,   Fp8::None, false, Features::None,         0x46, "gfx11-generic",    60, true},
    {"gfx1102",         ArchFamily::RDNA, 32,  64, Matrix::Wmma11,   Fp8::None, false, Features::None,         0x47, "gfx11-generic",    32, true},
    {"gfx1150",         ArchFamily::RDNA, 32,  64, Matrix::Wmma11,   Fp8::None, false, Features::None,         0x43, "gfx11-generic",    16, true},
    {"gfx1151",         ArchFamily::RDNA, 32,  64, Matrix::Wmma11,   Fp8::None, false, Features::None,         0x4a, "gfx11-generic",    40, true},
    {"gfx1200",         ArchFamily::RDNA, 32,  64, Matrix::Wmma12,   Fp8::Ocp,  false, Features::None,         0x48, "gfx12-generic",    32, true},
    {"gfx1201",         ArchFamily::RDNA, 32,  64, Matrix::Wmma12,   Fp8::Ocp,  false, Features::None,         0x4e, "gfx12-generic",    64, true},
    {"gfx1250",         ArchFamily::CDNA, 32, 320, Matrix::Wmma1250, Fp8::Ocp,  true,  Features::XnackSramecc, 0x49, "gfx12-5-generic", 256, true},
    {"gfx908",          ArchFamily::CDNA, 64,  64, Matrix::Mfma,     Fp8::None, false, Features::XnackSramecc, 0x30, "",                120, true},
    {"gfx900",          ArchFamily::GCN,  64,  64, Matrix::None,     Fp8::None, false, Features::Xnack,        0x2c, "gfx9-generic",     64, false},
    {"gfx902",          ArchFamily::GCN,  64,  64, Matrix::None,     Fp8::None, false, Features::Xnack,        0x2d, "gfx9-generic",     11, false},
    {"gfx904",          ArchFamily::GCN,  64,  64, Matrix::None,     Fp8::None, false, Features::Xnack,        0x2e, "gfx9-generic",     20, false},
    {"gfx906",          ArchFamily::GCN,  64,  64, Matrix::None,     Fp8::None, false, Features::XnackSramecc, 0x2f, "gfx9-generic",     60, false},
    {"gfx909",          ArchFamily::GCN,  64,  64, Matrix::None,     Fp8::None, false, Features::Xnack,        0x31, "gfx9-generic",      3, false},
    {"gfx90c",          ArchFamily::GCN,  64,  64, Matrix::None,     Fp8::None, false, Features::Xnack,        0x32, "gfx9-generic",      8, false},
    {"gfx1010",         ArchFamily::RDNA, 32,  64, Matrix::None,     Fp8::None, false, Features::Xnack,        0x33, "gfx10-1-generic",  40, false},
    {"gfx1011",         ArchFamily::RDNA, 32,  64, Matrix::None,     Fp8::None, false, Features::Xnack,        0x34, "gfx10-1-generic",  36, false},
    {"gfx1012",         ArchFamily::RDNA, 32,  64, Matrix::None,     Fp8::None, false, Features::Xnack,        0x35, "gfx10-1-generic",  22, false},
    {"gfx1013",         ArchFamily::RDNA, 32,  64, Matrix::None,     Fp8::None, false, Features::Xnack,        0x42, "gfx10-1-generic",  24, false},
    {"gfx1030",         ArchFamily::RDNA, 32,  64, Matrix::None,     Fp8::None, false, Features::None,         0x36, "gfx10-3-generic",  72, true},
    {"gfx1031",         ArchFamily::RDNA, 32,  64, Matrix::None,     Fp8::None, false, Features::None,         0x37, "gfx10-3-generic",  40, false},
    {"gfx1032",         ArchFamily::RDNA, 32,  64, Matrix::None,     Fp8::None, false, Features::None,         0x38, "gfx10-3-generic",  32, false},
    {"gfx1033",         ArchFamily::RDNA, 32,  64, Matrix::None,     Fp8::None, false, Features::None,         0x39, "gfx10-3-generic",   8, false},
    {"gfx1034",         ArchFamily::RDNA, 32,  64, Matrix::None,     Fp8::None, false, Features::None,         0x3e, "gfx10-3-generic",  16, false},
    {"gfx1035",         ArchFamily::RDNA, 32,  64, Matrix::None,     Fp8::None, false, Features::None,         0x3d, "gfx10-3-generic",  12, false},
    {"gfx1036",         ArchFamily::RDNA, 32,  64, Matrix::None,     Fp8::None, false, Features::None,         0x45, "gfx10-3-generic",   2, false},
    {"gfx1103",         ArchFamily::RDNA, 32,  64, Matrix::Wmma11,   Fp8::None, false, Features::None,         0x44, "gfx11-generic",    12, false},
    {"gfx1152",         ArchFamily::RDNA, 32,  64, Matrix::Wmma11,   Fp8::None, false, Features::None,         0x55, "gfx11-generic",     8, false},
    {"gfx1153",         ArchFamily::RDNA, 32,  64, Matrix::Wmma11,   Fp8::None, false, Features::None,         0x58, "gfx11-generic",     2, false},
    {"gfx9-generic",    ArchFamily::GCN,  64,  64, Matrix::None,     Fp8::None, false, Features::Xnack,        0x51, "",                 60, true},
    {"gfx9-4-generic",  ArchFamily::CDNA, 64,  64, Matrix::Mfma,     Fp8::None, false, Features::XnackSramecc, 0x5f, "",                256, false},
    {"gfx10-1-generic", ArchFamily::RDNA, 32,  64, Matrix::None,     Fp8::None, false, Features::Xnack,        0x52, "",                 40, true},
    {"gfx10-3-generic", ArchFamily::RDNA, 32,  64, Matrix::None,     Fp8::None, false, Features::None,         0x53, "",                 40, true},
    {"gfx11-generic",   ArchFamily::RDNA, 32,  64, Matrix::Wmma11,   Fp8::None, false, Features::None,         0x54, "",                 40, true},
    {"gfx12-generic",   ArchFamily::RDNA, 32,  64, Matrix::Wmma12,   Fp8::Ocp,  false, Features::None,         0x59, "",                 64, true},
    {"cpu",             ArchFamily::CPU,  64, 320, Matrix::None,     Fp8::Ocp,  true,  Features::None,         0x00, "",                  8, true},
    {"sm_90",        ArchFamily::NVIDIA,  32, 227, Matrix::Mma,      Fp8::Ocp,  false, Features::None,         0x00, "",                132, true},
    {"gfx11-7-generic", ArchFamily::RDNA, 32,  64, Matrix::None,     Fp8::None, false, Features::None,         0x62, "",                 16, false},
    {"gfx12-5-generic", ArchFamily::CDNA, 32, 320, Matrix::Wmma1250, Fp8::Ocp,  true,  Features::XnackSramecc, 0x5b, "",                256, false},
    {"gfx13-generic",   ArchFamily::RDNA, 32,  64, Matrix::None,     Fp8::None, false, Features::None,         0x63, "",                 64, false},
    {"sm_80",        ArchFamily::NVIDIA,  32,  99, Matrix::Mma,      Fp8::None, false, Features::None,         0x00, "",                108, true},
    {"sm_86",        ArchFamily::NVIDIA,  32,  99, Matrix::Mma,      Fp8::None, false, Features::None,         0x00, "sm_80",            82, false},
    {"sm_87",        ArchFamily::NVIDIA,  32,  99, Matrix::Mma,      Fp8::None, false, Features::None,         0x00, "sm_80",            16, false},
    {"sm_89",        ArchFamily::NVIDIA,  32,  99, Matrix::Mma,      Fp8::None, false, Features::None,         0x00, "sm_80",           128, false},
}};
// clang-format on

} // namespace detail

constexpr const TargetInfo& targetInfo(GpuTarget target) {
    if (target >= GpuTarget::_count)
        Rules{}.reject("GpuTarget is out of range");
    // GCC cannot tell that reject() throws, and would warn of the index.
    return detail::kTargets[target < GpuTarget::_count ? static_cast<std::size_t>(target) : 0];
}

/// The name that compilers and packages use, such as "gfx942" or "gfx11-generic".
constexpr const char* gpuTargetName(GpuTarget target) {
    return target < GpuTarget::_count ? targetInfo(target).name : "?";
}
constexpr const char* enumName(GpuTarget target) { return gpuTargetName(target); }

constexpr std::optional<GpuTarget> findTarget(std::string_view name) {
    for (std::size_t i = 0; i < detail::kTargets.size(); ++i)
        if (name == detail::kTargets[i].name)
            return static_cast<GpuTarget>(i);
    return std::nullopt;
}

} // namespace rocm_ck
