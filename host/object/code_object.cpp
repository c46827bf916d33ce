#include "object/code_object.hpp"

#include "base/msgpack_reader.hpp"
#include "base/target_id.hpp"
#include "object/cubin.hpp"
#include "object/elf.hpp"
#include "object/ptx.hpp"

#include <rocm_ck/family.hpp>

#include <algorithm>
#include <map>

namespace rocm_ck::host {
namespace {

constexpr std::uint32_t kMetadataNote = 32;
constexpr int kFirstVersionWithTargetIds = 4;

int versionOf(const Elf64_Ehdr& header) { return header.e_ident[EI_ABIVERSION] + 2; }

/// Pins the features that e_flags pins. Each takes two bits: 2 is off and 3 is on.
std::string withFeatures(std::string processor, const Elf64_Ehdr& header) {
    for (const auto& [name, shift] : {std::pair("sramecc", 10), std::pair("xnack", 8)})
        if (const unsigned setting = header.e_flags >> shift & 3;
            setting >= 2 && versionOf(header) >= kFirstVersionWithTargetIds)
            processor += cat(":", name, setting == 3 ? "+" : "-");
    return processor;
}

void readParameter(MsgpackReader& in, Function& function) {
    Parameter parameter;
    Bytes kind;
    in.forEachPair([&](Bytes key) {
        if (key == ".offset")
            parameter.offset = in.number();
        else if (key == ".size")
            parameter.size = in.number();
        else if (key == ".value_kind")
            kind = in.string();
        else
            in.skip();
    });
    parameter.is_pointer = kind == "global_buffer";
    if (!kind.starts_with("hidden_"))
        function.parameters.push_back(parameter);
}

Function readFunction(MsgpackReader& in) {
    static constexpr std::pair<Bytes, std::uint64_t Function::*> kNumbers[] = {
        {".max_flat_workgroup_size", &Function::max_workgroup_size},
        {".wavefront_size", &Function::wavefront_size},
        {".group_segment_fixed_size", &Function::lds_bytes},
        {".private_segment_fixed_size", &Function::scratch_bytes},
        {".vgpr_count", &Function::vector_registers},
        {".sgpr_count", &Function::scalar_registers}};
    Function function;
    in.forEachPair([&](Bytes key) {
        for (const auto& [name, field] : kNumbers)
            if (key == name) {
                function.*field = in.number();
                return;
            }
        if (key == ".name")
            function.symbol = in.string();
        else if (key == ".args")
            in.forEachElement([&] { readParameter(in, function); });
        else
            in.skip();
    });
    return function;
}

std::vector<Function> readAmdFunctions(const ElfView& elf, ObjectContents& object) {
    std::vector<Function> functions;
    std::optional<TargetId> named;
    if (const std::optional<Bytes> metadata = elf.note("AMDGPU", kMetadataNote)) {
        MsgpackReader in(*metadata);
        in.forEachPair([&](Bytes key) {
            if (key == "amdhsa.kernels")
                in.forEachElement([&] { functions.push_back(readFunction(in)); });
            else if (key == "amdhsa.target")
                named = TargetId::tryParse(in.string());
            else
                in.skip();
        });
    }
    object.version = versionOf(elf.header());
    // A processor that is newer than the target table has a name only in the metadata.
    object.target = targetFromHeader(elf.bytes()).value_or(named ? named->str() : "");
    if (object.target.empty())
        throw Malformed("it names no target, and its machine number ", elf.header().e_flags & 0xff,
                        " is unknown");
    return functions;
}

std::vector<Function> readCpuFunctions(const ElfView& elf, const std::vector<ElfSymbol>& symbols) {
    std::vector<Function> functions;
    for (const ElfSymbol& symbol : symbols) {
        Function function;
        function.max_workgroup_size = kMaxWorkgroupSize;
        if (symbol.name.starts_with(detail::kKernelPrefix)) {
            function.symbol = symbol.name;
            function.parameters.push_back({0, sizeof(Args), false});
        } else if (symbol.name.starts_with(detail::kCpuKernelPrefix)) {
            function.symbol = symbol.name.substr(detail::kCpuKernelPrefix.size());
            const auto kernel = load<detail::CpuKernel>(
                elf.atAddress(symbol.raw.st_value, sizeof(detail::CpuKernel)));
            for (std::uint32_t i = 0; i < kernel.count && i < detail::kMaxCpuParameters; ++i)
                function.parameters.push_back({kernel.parameters[i].offset,
                                               kernel.parameters[i].size,
                                               kernel.parameters[i].is_pointer != 0});
        } else {
            continue;
        }
        functions.push_back(std::move(function));
    }
    return functions;
}

ObjectContents readContents(Bytes bytes) {
    if (!hasElfMagic(bytes) && looksLikePtx(bytes))
        return readPtx(bytes);
    const ElfView elf(bytes);
    if (elf.header().e_machine == EM_CUDA)
        return readCubin(elf);
    const std::vector<ElfSymbol> symbols = elf.dynamicSymbols();
    ObjectContents contents;
    if (elf.header().e_machine == EM_AMDGPU) {
        contents.functions = readAmdFunctions(elf, contents);
    } else if (std::ranges::count(symbols, detail::kCpuMarker, &ElfSymbol::name) > 0) {
        contents.target = "cpu";
        contents.version =
            static_cast<int>(std::ranges::count(symbols, detail::kCpuFmaMarker, &ElfSymbol::name));
        contents.functions = readCpuFunctions(elf, symbols);
    } else {
        throw Malformed("it is an ELF file without GPU code");
    }
    for (const ElfSymbol& symbol : symbols)
        if (symbol.name.starts_with(detail::kDescriptorPrefix) && symbol.defined())
            contents.descriptors.push_back(
                Descriptor::parse(elf.atAddress(symbol.raw.st_value, symbol.raw.st_size)));
    return contents;
}

/// Adds what NVIDIA's formats leave unsaid.
void completeNvidiaFunction(Function& function) {
    constexpr int kLanes = 32;
    function.wavefront_size = kLanes;
    if (function.max_workgroup_size == 0)
        function.max_workgroup_size = kMaxWorkgroupSize;
    // Some compilers mark every pointer, and others none.
    if (std::ranges::none_of(function.parameters, &Parameter::is_pointer))
        for (Parameter& parameter : function.parameters)
            parameter.may_be_pointer = parameter.size == sizeof(void*);
}

void checkAgreement(const Descriptor& descriptor, const Function& function) {
    const detail::DescriptorHeader& claim = descriptor.header;
    const bool takes_args =
        function.parameters.size() == 1 &&
        (claim.parameter_bytes != 0 || function.parameters[0].size == sizeof(Args));
    const bool is_compiled_so =
        function.wavefront_size == 0 ||
        (function.wavefront_size == claim.wavefront_size && function.lds_bytes <= claim.lds_bytes);
    if (!takes_args || !is_compiled_so || claim.workgroup_size == 0 ||
        claim.workgroup_size > function.max_workgroup_size)
        throw Malformed("kernel '", descriptor.name, "' is described with ", claim.workgroup_size,
                        " threads, ", claim.wavefront_size, " lanes, ", claim.lds_bytes,
                        " bytes of LDS and one Args, but was compiled with at most ",
                        function.max_workgroup_size, ", ", function.wavefront_size, ", ",
                        function.lds_bytes, " and ", function.parameters.size(), " parameters");
}

using FunctionsBySymbol = std::map<std::string, Function, std::less<>>;

KernelInfo schemaKernel(Descriptor descriptor, FunctionsBySymbol& functions, bool has_dynamic_lds) {
    KernelInfo kernel{descriptor.name, std::nullopt, {}};
    // What else a later version means is unknown. The loader will skip it, with that reason.
    const bool understood = descriptor.header.version == detail::kDescriptorVersion;
    if (understood && (descriptor.header.passes < 1 || descriptor.header.passes > kMaxPlanSteps))
        throw Malformed("kernel '", kernel.name, "' claims ", descriptor.header.passes, " passes");
    for (int pass = 0; understood && pass < descriptor.header.passes; ++pass) {
        const std::string prefix =
            cat(detail::kKernelPrefix, descriptor.header.fingerprint, "ELi", pass, "E");
        const auto found = functions.lower_bound(prefix);
        if (found == functions.end() || !found->first.starts_with(prefix))
            throw Malformed("kernel '", kernel.name, "' is described, but pass ", pass,
                            " of its code is absent");
        checkAgreement(descriptor, found->second);
        kernel.passes.push_back(found->second);
        kernel.passes.back().dynamic_lds_bytes = has_dynamic_lds ? descriptor.header.lds_bytes : 0;
    }
    kernel.descriptor = std::move(descriptor);
    return kernel;
}

} // namespace

std::optional<std::string> targetFromHeader(Bytes head) {
    if (!hasElfMagic(head))
        return std::nullopt;
    const Elf64_Ehdr header = readElfHeader(head);
    if (header.e_machine == EM_CUDA)
        return cubinTarget(header);
    if (header.e_machine == EM_AMDGPU)
        for (const TargetInfo& info : detail::kTargets)
            if (info.elf_machine != 0 &&
                info.elf_machine == static_cast<int>(header.e_flags & 0xff))
                return withFeatures(info.name, header);
    return std::nullopt;
}

CodeObject inspectCodeObject(Bytes bytes) {
    ObjectContents contents = readContents(bytes);
    CodeObject object{contents.target, contents.version, {}};
    const bool is_nvidia = TargetId{object.target, {}}.isNvidia();
    FunctionsBySymbol schema_functions;
    for (Function& function : contents.functions) {
        if (is_nvidia)
            completeNvidiaFunction(function);
        if (function.symbol.starts_with(detail::kKernelPrefix))
            schema_functions.emplace(function.symbol, function);
        else
            object.kernels.push_back({function.symbol, std::nullopt, {function}});
    }
    // NVIDIA allows only 48 KiB to be declared, so its schema kernels get their LDS at launch.
    for (Descriptor& descriptor : contents.descriptors)
        object.kernels.push_back(schemaKernel(std::move(descriptor), schema_functions, is_nvidia));
    std::ranges::stable_sort(object.kernels, {}, &KernelInfo::name);
    return object;
}

} // namespace rocm_ck::host
