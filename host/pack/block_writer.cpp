#include "pack/block_writer.hpp"

#include "base/parallel.hpp"
#include "pack/code_parser.hpp"

#include <algorithm>

namespace rocm_ck::host::pack {
namespace {

/// Smaller pieces are finer to choose bases from, and more can be encoded at once; each loses a
/// little.
constexpr std::uint64_t kPieceSize = 1 << 20;
/// Streams below this size share blocks of about kGroupSize.
constexpr std::uint64_t kSmallStream = 64 << 10;
constexpr std::uint64_t kGroupSize = 256 << 10;
static_assert(kPieceSize / 2 >= kMinPieceSize && kPieceSize <= kMaxBlockSize);

/// Runs jobs of about one size, with few enough results waiting that memory stays bounded.
template <class Produce, class Consume>
void forEachBlock(std::size_t count, unsigned threads, Produce produce, Consume consume) {
    runInOrder(
        count, threads, 4 * std::uint64_t{threads}, [](std::size_t) { return 1U; }, produce,
        consume);
}

} // namespace

BlockWriter::Cut::Cut(Bytes bytes, Block::Kind of_kind)
    : kind(of_kind), hash(hash128(bytes)), size(bytes.size()) {
    for (std::uint64_t left = (size + kPieceSize - 1) / kPieceSize; left > 0; --left) {
        const Bytes piece =
            bytes.substr(0, alignUp((bytes.size() + left - 1) / left, sizeof(code::Word)));
        pieces.emplace_back(piece);
        bytes.remove_prefix(piece.size());
    }
}

BlockWriter::BlockWriter(const Output& output, const WriteOptions& options)
    : path_(output.path), level_(options.level), threads_(options.threads), debug_(output.debug),
      spill_(std::make_unique<Spill>(path_)) {}

std::size_t BlockWriter::add(const Cut& stream, const std::string& target) {
    const auto [known, is_new] = numbers_.try_emplace({stream.kind, stream.hash}, streams_.size());
    if (is_new) {
        streams_.push_back({stream.kind, &target, {}, {.size = stream.size}});
        for (const Spill::Piece& piece : stream.pieces)
            streams_.back().pieces.push_back(spill_->add(piece));
        stream_bytes_ += stream.size;
    }
    return known->second;
}

void BlockWriter::addBlock(const Waiting& first, std::uint32_t target, std::vector<Frame> pieces) {
    PlannedBlock& block = blocks_.emplace_back();
    block.kind = first.kind;
    block.shared = pieces.size() > 1;
    for (const Frame& piece : pieces)
        block.frame.size += piece.size;
    block.target = target;
    block.first_piece = first.place.block;
    block.stream_size = std::max(first.place.size, block.frame.size);
    contents_.push_back(std::move(pieces));
}

void BlockWriter::formBlocks(const std::vector<std::string>& targets) {
    std::map<std::pair<std::uint32_t, Block::Kind>, std::vector<Waiting*>> groups;
    const auto close = [&](std::uint32_t target, std::vector<Waiting*>& group) {
        std::vector<Frame> pieces;
        for (Waiting* member : group) {
            member->place.block = blocks_.size();
            pieces.push_back(member->pieces[0]);
        }
        if (!group.empty())
            addBlock(*group[0], target, std::move(pieces));
        group.clear();
    };
    // A group is decoded whole for any one of its streams, so readers must have room to keep them
    // all. If there are too many small streams for that, groups are spread evenly among them.
    const std::uint64_t room = debug_ ? stream_bytes_ : kSharedBytes * 3 / 4;
    std::uint64_t small_bytes = 0;
    for (const Waiting& stream : streams_)
        small_bytes += stream.place.size < kSmallStream ? stream.place.size : 0;
    const std::uint64_t grouped_in_1024 = 1024 * room / std::max(small_bytes, std::uint64_t{1});
    std::uint64_t seen = 0;
    std::uint64_t grouped = 0;
    for (Waiting& stream : streams_) {
        const auto target = static_cast<std::uint32_t>(
            std::ranges::lower_bound(targets, *stream.target) - targets.begin());
        std::vector<Waiting*>& group = groups[{target, stream.kind}];
        const bool small = stream.place.size != 0 && stream.place.size < kSmallStream;
        seen += small ? stream.place.size : 0;
        if (small && (!group.empty() || grouped <= seen * grouped_in_1024 / 1024)) {
            stream.place.offset =
                group.empty() ? 0 : group.back()->place.offset + group.back()->place.size;
            group.push_back(&stream);
            grouped += stream.place.size;
            if (stream.place.offset + stream.place.size >= kGroupSize)
                close(target, group);
        } else {
            stream.place.block = blocks_.size();
            for (const Frame& piece : stream.pieces)
                addBlock(stream, target, {piece});
        }
    }
    for (auto& [lane, group] : groups)
        close(lane.first, group);
    withinLimit(blocks_.size() + targets.size(), kMaxBlocks, "blocks");
}

void BlockWriter::chooseBases() {
    // Nobody waits on debug information to start a program.
    BlockPlanner planner(blocks_, debug_ ? 3 : 1);
    forEachBlock(
        blocks_.size(), threads_,
        [&](std::size_t i) {
            return fingerprintsOf(spill_->read(contents_[i]).view(), blocks_[i].kind);
        },
        [&](std::size_t i, const Fingerprints& prints) {
            planner.plan(static_cast<std::uint32_t>(i), prints);
        });
    for (const PlannedBlock& block : blocks_) {
        if (block.kind != Block::Kind::Data)
            continue;
        searched_data_bytes_ += block.frame.size;
        for (const std::uint64_t base : block.bases)
            searched_data_bytes_ += blocks_[base].frame.size;
    }
}

/// zstd's high levels take as long over a prefix as over the block. They are used where the time
/// that code saves pays for that, so that all takes no longer than level 19 would on each byte
/// once.
int BlockWriter::dataLevel() const {
    constexpr std::uint64_t kQuickAnyway = 1 << 20;
    if (debug_)
        return level_.value_or(9);
    if (searched_data_bytes_ <= std::max(stream_bytes_, kQuickAnyway))
        return level_.value_or(19);
    return level_.value_or(searched_data_bytes_ <= 3 * stream_bytes_ ? 16 : 9);
}

std::string BlockWriter::encodeData(std::size_t number) const {
    std::vector<Frame> prefix;
    for (const std::uint64_t base : blocks_[number].bases)
        prefix.insert(prefix.end(), contents_[base].begin(), contents_[base].end());
    return compressBare(spill_->read(contents_[number]).view(), dataLevel(),
                        spill_->read(prefix).view());
}

std::vector<code::Symbol> BlockWriter::parseCode(std::size_t number,
                                                 const code::Prices& prices) const {
    std::vector<Buffer> held;
    std::vector<Bytes> bases;
    for (const std::uint64_t base : blocks_[number].bases)
        bases.push_back(held.emplace_back(spill_->read(contents_[base])).view());
    return code::parse(bases, spill_->read(contents_[number]).view(), prices);
}

/// From a trial on blocks that are spread over the target's code.
code::Prices BlockWriter::learnPrices(const std::vector<std::size_t>& numbers) const {
    const std::size_t trials = std::min<std::size_t>((numbers.size() + 5) / 6, 24);
    code::Statistics statistics;
    const code::Prices rough(statistics);
    forEachBlock(
        trials, threads_,
        [&](std::size_t i) {
            return parseCode(numbers[(2 * i + 1) * numbers.size() / (2 * trials)], rough);
        },
        [&](std::size_t, const std::vector<code::Symbol>& symbols) { statistics.add(symbols); });
    return code::Prices(statistics);
}

/// The model must count all of a target's symbols before any is coded, so they wait on disk.
void BlockWriter::writeTarget(PackFile& file, std::uint32_t target,
                              const std::function<void(std::uint64_t)>& done) {
    std::vector<std::size_t> data;
    std::vector<std::size_t> code;
    for (std::size_t i = 0; i < contents_.size(); ++i)
        if (blocks_[i].target == target)
            (blocks_[i].kind == Block::Kind::Code ? code : data).push_back(i);
    const auto store = [&](std::size_t number, Bytes stored) {
        blocks_[number].frame = file.appendFrame(stored, blocks_[number].frame.size);
    };
    forEachBlock(
        data.size(), threads_, [&](std::size_t i) { return encodeData(data[i]); },
        [&](std::size_t i, const std::string& stored) {
            store(data[i], stored);
            done(blocks_[data[i]].frame.size);
        });
    if (code.empty())
        return;

    const code::Prices prices = learnPrices(code);
    code::Statistics statistics;
    Spill parsed(path_);
    std::vector<Frame> places;
    forEachBlock(
        code.size(), threads_,
        [&](std::size_t i) {
            std::vector<code::Symbol> symbols = parseCode(code[i], prices);
            Spill::Piece piece({reinterpret_cast<const char*>(symbols.data()),
                                symbols.size() * sizeof(code::Symbol)});
            return std::pair(std::move(symbols), std::move(piece));
        },
        [&](std::size_t i, const auto& result) {
            statistics.add(result.first);
            places.push_back(parsed.add(result.second));
            done(blocks_[code[i]].frame.size);
        });
    parsed.startReading();

    const std::string fitted = code::fitModel(statistics);
    const code::Model model(fitted);
    blocks_.emplace_back().frame = file.appendFrame(compressBare(fitted, 19), fitted.size());
    forEachBlock(
        code.size(), threads_,
        [&](std::size_t i) {
            const Buffer symbols = parsed.read({&places[i], 1});
            return code::encode(model,
                                {reinterpret_cast<const code::Symbol*>(symbols.view().data()),
                                 symbols.size() / sizeof(code::Symbol)});
        },
        [&](std::size_t i, const std::string& stored) {
            store(code[i], stored);
            blocks_[code[i]].model = blocks_.size() - 1;
        });
}

void BlockWriter::write(PackFile& file, const std::vector<std::string>& targets,
                        const std::function<void(std::uint64_t, std::uint64_t)>& progress) {
    numbers_.clear();
    spill_->startReading();
    formBlocks(targets);
    chooseBases();
    std::uint64_t done = 0;
    for (std::uint32_t target = 0; target < targets.size(); ++target)
        writeTarget(file, target,
                    [&](std::uint64_t bytes) { progress(done += bytes, stream_bytes_); });
    spill_.reset();
}

} // namespace rocm_ck::host::pack
