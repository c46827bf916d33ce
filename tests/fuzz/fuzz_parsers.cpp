// libFuzzer targets for every parser, chosen by ROCM_CK_FUZZ_TARGET. They share one program because
// building the sources under the sanitizers takes longer than a brief run of them all.
#include "base/target_id.hpp"
#include "catalogue/tuning.hpp"
#include "check/shape_list.hpp"
#include "compact/made_up_code.hpp"
#include "object/bundle.hpp"
#include "object/code_object.hpp"
#include "object/debug_pack.hpp"
#include "object/split_marker.hpp"
#include "object/strip.hpp"
#include "pack/code_parser.hpp"
#include "pack/compress.hpp"
#include "pack/elf_streams.hpp"
#include "pack/elf_streams_writer.hpp"
#include "pack/pack.hpp"
#include "pack/pack_builder.hpp"
#include "pack/table_writer.hpp"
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
    for (const pack::Entry& entry : opened->entries()) {
        opened->storedSize(entry);
        require(opened->read(entry).size() == entry.size);
    }
    opened->keys();
    opened->verifyLayout();
}

/// Random frequencies would hardly ever add up, so this model has every symbol in every context.
const pack::code::Model& flatModel() {
    using namespace pack::code;
    static const Model model(
        cat('\1', std::string(kContexts, '\0'),
            std::string(kSymbols, static_cast<char>(kProbabilityScale / kSymbols))));
    return model;
}

void fuzzCode(Bytes bytes) {
    ByteReader in(bytes);
    Buffer out(std::size_t{4} * in.fixed<std::uint16_t>());
    const std::array<Bytes, 2> bases = {in.string(), bytes};
    pack::code::decode(flatModel(), in.rest(), bases, {out.data(), out.size()});
}

/// Whatever the parser chooses must decode to what it was given.
void fuzzCodeRoundTrip(Bytes bytes) {
    using namespace pack::code;
    static const Prices prices{Statistics()};
    const std::array<Bytes, 1> bases = {bytes.substr(0, bytes.size() / 8 * 4)};
    const Bytes block = bytes.substr(bases[0].size(), (bytes.size() - bases[0].size()) / 4 * 4);
    const std::vector<Symbol> symbols = parse(bases, block, prices);
    std::string out(block.size(), '\0');
    try {
        decode(flatModel(), encode(flatModel(), symbols), bases, out);
    } catch (const Error&) {
        std::abort();
    }
    require(out == block);
}

void fuzzElfStreams(Bytes bytes) {
    ByteReader in(bytes);
    Buffer file(in.fixed<std::uint16_t>());
    pack::elf::join(in.rest(), {file.data(), file.size()});
}

void fuzzDebugRecord(Bytes bytes) { restoreObject("a stripped object", bytes); }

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
    pack::elf::takeApart(bytes);
    std::vector<pack::Output> outputs(1);
    std::vector<pack::Item> items = test::itemsOf({{{"k", "t"}, std::string(bytes)}});
    setDebugAside({"unwritten"}, outputs, items);
    try {
        require(restoreObject(items[0].load().bytes.view(), items[1].load().bytes.view()).view() ==
                bytes);
    } catch (const Error&) {
        std::abort();
    }
    inspectCodeObject(bytes);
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

/// Nothing writes these any more, and the fixture's checksums are not this program's.
void writeCompact1Seed(const std::string& path) {
    using namespace pack;
    PackFile file(path);
    const std::string object = test::noise(100, 1);
    const Frame plain = file.appendFrame(compress(object, 1), object.size());
    const Frame leaning =
        file.appendFrame(compressBare(object + "x", 1, object), object.size() + 1);
    TableWriter entries;
    for (const Coding coding : {Coding::Dictionary, Coding::Delta}) {
        std::string value = "\1t";
        putLocation(value, {coding, leaning, Coding::Plain, plain});
        entries.add("own", value);
    }
    const auto write = [&](Bytes bytes) { file.append(bytes); };
    const Root root{0,
                    2,
                    {"t"},
                    entries.write(file.size(), 0, write),
                    TableWriter().write(file.size(), 1, write),
                    plain,
                    {}};
    file.finish(file.appendRoot(root, kVersionCompact1), 2);
    file.output().commit();
    fuzzPack(File(path).read(0, file.size()).view());
}

void writeCompactSeeds(const std::string& directory) {
    const File real(directory + "/code_object/debug");
    const Buffer object = stripDebug(real.read(0, real.size()));
    test::Contents contents = test::sampleContents(2);
    contents[{"own", "gfx942"}] = object.view();
    for (const unsigned variant : {0, 1})
        contents[{"own", cat("t", variant)}] =
            test::objectAround(test::madeUpCode(400, 1, variant));
    test::writeSample(directory + "/compact/seed", contents, true);
    const std::string data =
        pack::elf::takeApart(object.view()).value_or(pack::elf::Streams{}).data;
    writeFile(directory + "/elf_streams/seed",
              cat(bytesOf(static_cast<std::uint16_t>(object.size())), data));

    const std::string words = test::madeUpCode(500, 1);
    writeFile(directory + "/code_round_trip/seed", words);
    const auto symbols = pack::code::parse({}, words, pack::code::Prices(pack::code::Statistics()));
    writeFile(directory + "/code/seed",
              cat(bytesOf(std::uint16_t{500}), '\0', pack::code::encode(flatModel(), symbols)));
    writeFile(directory + "/debug_record/seed",
              cat("RCKD", bytesOf(std::array<std::uint64_t, 3>{0, 0, 7}), "\2ab\1\4\1c"));
}

void writeSeeds(const std::string& directory) {
    test::writeSample(directory + "/pack/default", test::sampleContents(2), false);
    writeCompact1Seed(directory + "/pack/compact");
    writeCompactSeeds(directory);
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
        {"compact", fuzzPack},
        {"code", fuzzCode},
        {"code_round_trip", fuzzCodeRoundTrip},
        {"elf_streams", fuzzElfStreams},
        {"debug_record", fuzzDebugRecord},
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
