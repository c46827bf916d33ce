// libFuzzer targets for every parser, chosen by ROCM_CK_FUZZ_TARGET. They share one program because
// building the sources under the sanitizers takes longer than a brief run of them all.
#include "base/target_id.hpp"
#include "catalogue/tuning.hpp"
#include "object/bundle.hpp"
#include "object/code_object.hpp"
#include "object/split_marker.hpp"
#include "object/strip.hpp"
#include "ops/shape_list.hpp"
#include "pack/pack.hpp"
#include "support/sample_items.hpp"

#include <rocm_ck/gemm_spec.hpp>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

using namespace rocm_ck;
using namespace rocm_ck::host;

// In place of base/hash.cpp. With real checksums, no mutation would get past them to the parsers.
namespace rocm_ck::host {
std::uint64_t hash64(Bytes, std::uint64_t) { return 0; }
ContentHash hash128(Bytes bytes) { return {std::hash<Bytes>{}(bytes), bytes.size()}; }
struct StreamHash::State {};
StreamHash::StreamHash() = default;
StreamHash::~StreamHash() = default;
void StreamHash::add(Bytes) {}
std::uint64_t StreamHash::value() const { return 0; }
} // namespace rocm_ck::host

namespace {

void require(bool holds) {
    if (!holds)
        std::abort();
}

std::string asFile(Bytes bytes) {
    static const int fd = ::memfd_create("input", 0);
    require(::ftruncate(fd, 0) == 0 &&
            ::pwrite(fd, bytes.data(), bytes.size(), 0) == std::ssize(bytes));
    return cat("/proc/self/fd/", fd);
}

void fuzzPack(Bytes bytes) {
    const auto opened = pack::Pack::open(asFile(bytes));
    opened->findKey("key of own");
    for (const pack::Entry& entry : opened->find("own"))
        opened->read(entry);
    for (const pack::Entry& entry : opened->entries())
        require(opened->read(entry).size() == entry.size);
    opened->keys();
    opened->verifyLayout();
}

void fuzzBundle(Bytes bytes) {
    const File file(asFile(bytes));
    BundleReader reader;
    for (const Bundle& bundle : scanBundles(file, 0, file.size()))
        for (const BundleEntry& entry : bundle.entries) {
            entry.target();
            require(reader.read(file, bundle, entry).size() == entry.size);
        }
}

void fuzzCodeObject(Bytes bytes) {
    inspectCodeObject(bytes);
    stripDebug(Buffer(bytes));
}

void fuzzTargetId(Bytes bytes) {
    const TargetId id = TargetId::parse(bytes);
    require(fitOf(id, id).runs());
}

void fuzzTuning(Bytes bytes) {
    const std::vector<Timing> timings = parseTuningTable(bytes);
    Measurements measurements;
    for (const Timing& timing : timings) {
        measurements.add(Timing::parse(timing.str()));
        const auto rate = timePerCost(measurements.near(timing.problem, timing.compute_units),
                                      timing.fingerprint, [](const ProblemValues&) { return 1.0; });
        require(rate > 0);
    }
}

void fuzzShapes(Bytes bytes) {
    for (const auto& shape : parseShapeList(bytes, {"m", "n", "k", "batch"}, 3))
        require(shape.size() == 4 && std::ranges::min(shape) > 0);
}

void fuzzSpec(Bytes bytes) {
    const auto read =
        decodeSpec<GemmSpec>({reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()});
    const GemmProblem problem{256, 256, 256};
    if (read && checkSpec(read.value, GpuTarget::cpu) && canRun(read.value, problem))
        require(launchPlan(read.value, problem, 8).passes > 0 &&
                Family<GemmSpec>::slots(read.value).num_tensors >= 3);
}

void (*target)(Bytes) = nullptr;

void writeSeeds(const std::string& directory) {
    test::writeSample(directory + "/pack/default", test::sampleContents(2), false);
    test::writeSample(directory + "/pack/compact", test::sampleContents(12), true);
    // Without the index, the default pack is one as other writers make them.
    const File file(directory + "/pack/default");
    std::string foreign(file.read(0, file.size()).view());
    foreign.replace(16, 48, 48, '\0');
    writeFile(directory + "/pack/foreign", foreign.replace(foreign.rfind("rocm_ck_index"), 1, "x"));
    const EncodedSpec spec = encodeSpec(
        makeSpec({.dtype = DataType::FP16, .ops = {GemmOp{"A", "B", "C"}, AddOp{"C", "d", "D"}}},
                 {{64, 64, 32}, {2, 2, 1}, {16, 16, 16}}, GpuTarget::cpu));
    writeFile(directory + "/spec/seed",
              {reinterpret_cast<const char*>(spec.data.data()), spec.size});
}

} // namespace

extern "C" int LLVMFuzzerInitialize(int*, char***) {
    if (const char* directory = std::getenv("ROCM_CK_FUZZ_SEEDS")) {
        writeSeeds(directory);
        std::exit(0);
    }
    const std::map<std::string, void (*)(Bytes)> targets = {
        {"pack", fuzzPack},
        {"bundle", fuzzBundle},
        {"code_object", fuzzCodeObject},
        {"cubin", fuzzCodeObject},
        {"ptx", [](Bytes bytes) { inspectCodeObject(bytes); }},
        {"shapes", fuzzShapes},
        {"target_id", fuzzTargetId},
        {"tuning", fuzzTuning},
        {"spec", fuzzSpec},
        {"marker", [](Bytes bytes) { SplitMarker::parse(bytes); }}};
    const char* chosen = std::getenv("ROCM_CK_FUZZ_TARGET");
    target = targets.at(chosen != nullptr ? chosen : "pack");
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    try {
        target({reinterpret_cast<const char*>(data), size});
    } catch (const Error& refusal) {
        require(*refusal.what() != '\0');
    }
    return 0;
}
