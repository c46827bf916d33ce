#include "pack/writer.hpp"

#include "base/parallel.hpp"
#include "pack/compress.hpp"

#include <algorithm>
#include <map>
#include <span>

namespace rocm_ck::host::pack {
namespace {

/// Above this, level 19 is too slow and a dictionary no longer helps.
constexpr std::uint64_t kSmallObject = 256 << 10;
constexpr std::uint64_t kMaxSampleBytes = 16 << 20;
constexpr std::uint64_t kBudgetPerThread = 24 << 20;

int levelFor(const WriteOptions& options, std::uint64_t size) {
    if (options.compact)
        return options.level.value_or(size <= kSmallObject ? 19 : 12);
    return options.level.value_or(10);
}

struct Encoded {
    ContentHash hash;
    std::uint64_t size = 0;
    Coding coding = Coding::Plain;
    std::string stored;
    std::vector<SecondaryKey> keys;
};

/// One pack in the making.
struct Destination {
    std::unique_ptr<PackFile> file;
    std::unique_ptr<EncodingDictionary> dictionary;
    std::map<ContentHash, Location> stored;
    bool is_stored = false;
};

void checkItem(const Item& item) {
    reading(item.origin, [&] {
        withinLimit(item.name.size(), kMaxNameLength, "bytes in a name");
        withinLimit(item.target.size(), kMaxTargetLength, "bytes in a target");
        withinLimit(item.size, kMaxObjectSize, "bytes in an object");
        // MessagePack strings are UTF-8, and AMD's Python reader holds them to that.
        if (!isUtf8(item.name) || !isUtf8(item.target) || item.name.empty() || item.target.empty())
            throw Malformed("an entry's name and target must be UTF-8 and not empty");
    });
}

class Writer {
public:
    Writer(const std::vector<Output>& outputs, std::vector<Item> items, const WriteOptions& options)
        : items_(std::move(items)), options_(options), destinations_(outputs.size()) {
        withinLimit(items_.size(), kMaxEntries, "entries");
        for (const Item& item : items_) {
            checkItem(item);
            total_bytes_ += item.size;
        }
        std::ranges::sort(items_, {}, [](const Item& item) {
            return std::tie(item.name, item.output, item.target, item.origin);
        });
        for (std::size_t i = 0; i < outputs.size(); ++i) {
            using enum PackFile::Scheme;
            destinations_[i].is_stored = outputs[i].stored && !options.compact;
            destinations_[i].file = std::make_unique<PackFile>(
                outputs[i].path, options.compact || outputs[i].debug ? Compact
                                 : outputs[i].stored                 ? Stored
                                                                     : Zstd);
            for (const SecondaryKey& key : outputs[i].keys)
                destinations_[i].file->addKey(key.key, "", "", key.value);
        }
    }

    std::vector<PackSummary> run() {
        for (std::size_t i = 0; options_.compact && i < destinations_.size(); ++i)
            addDictionary(i);
        const std::vector<Job> jobs = planJobs();
        const unsigned threads = options_.threads != 0 ? options_.threads : availableCores();
        runInOrder(
            jobs.size(), threads, kBudgetPerThread * std::max(threads, 2U),
            [&](std::size_t i) { return bytesIn(jobs[i]); },
            [&](std::size_t i) { return encode(jobs[i]); },
            [&](std::size_t i, const std::vector<Encoded>& encoded) { store(jobs[i], encoded); });

        std::vector<PackSummary> summaries;
        summaries.reserve(destinations_.size());
        for (const Destination& destination : destinations_)
            summaries.push_back(destination.file->finish());
        for (const Destination& destination : destinations_)
            destination.file->commit();
        return summaries;
    }

private:
    /// Items that are encoded together. In a compact pack these are the variants of one name, and
    /// the first is the base that the others may be deltas on.
    using Job = std::span<const Item>;

    static std::uint64_t bytesIn(Job job) {
        std::uint64_t bytes = 0;
        for (const Item& item : job)
            bytes += item.size;
        return bytes;
    }

    static bool sameName(const Item& a, const Item& b) {
        return a.name == b.name && a.output == b.output;
    }

    std::vector<Job> planJobs() const {
        std::vector<Job> jobs;
        for (const Item& item : items_)
            if (options_.compact && !jobs.empty() && sameName(jobs.back().front(), item))
                jobs.back() = {jobs.back().data(), jobs.back().size() + 1};
            else
                jobs.emplace_back(&item, 1);
        return jobs;
    }

    void addDictionary(std::size_t output) {
        std::vector<const Item*> small;
        std::uint64_t small_bytes = 0;
        for (const Item& item : items_) {
            const bool repeats = !small.empty() && sameName(*small.back(), item) &&
                                 small.back()->target == item.target;
            if (item.output == output && item.size <= kSmallObject && !repeats) {
                small.push_back(&item);
                small_bytes += item.size;
            }
        }
        std::vector<Buffer> samples;
        std::uint64_t sampled_bytes = 0;
        for (std::size_t i = 0; i < small.size(); i += small_bytes / kMaxSampleBytes + 1) {
            samples.push_back(small[i]->load().bytes);
            sampled_bytes += samples.back().size();
        }
        if (sampled_bytes == 0)
            return;
        Destination& destination = destinations_[output];
        const int level = levelFor(options_, 0);
        destination.dictionary =
            chooseDictionary(samples, sampled_bytes * small.size() / samples.size(), level);
        if (!destination.dictionary)
            return;
        const std::string& trained = destination.dictionary->bytes();
        destination.file->setDictionary(
            destination.file->addFrame(compress(trained, level), trained.size()));
    }

    Encoded encodeOne(const Item& item, Object& object, Bytes base) const {
        const Bytes bytes = object.bytes.view();
        if (destinations_[item.output].is_stored)
            return {hash128(bytes), bytes.size(), Coding::Stored, std::string(bytes),
                    std::move(object.keys)};
        const int level = levelFor(options_, bytes.size());
        Encoded encoded{hash128(bytes), bytes.size(), Coding::Plain, compress(bytes, level),
                        std::move(object.keys)};
        const auto keepIfSmaller = [&](Coding coding, std::string stored) {
            if (stored.size() >= encoded.stored.size())
                return;
            encoded.coding = coding;
            encoded.stored = std::move(stored);
        };
        const EncodingDictionary* dictionary = destinations_[item.output].dictionary.get();
        if (dictionary != nullptr && bytes.size() <= kSmallObject)
            keepIfSmaller(Coding::Dictionary, compressWith(*dictionary, bytes));
        if (!base.empty())
            keepIfSmaller(Coding::Delta, compressDelta(base, bytes, level));
        return encoded;
    }

    std::vector<Encoded> encode(Job job) const {
        std::vector<Encoded> encoded;
        Buffer base;
        for (const Item& item : job) {
            Object object = item.load();
            encoded.push_back(encodeOne(item, object, base.view()));
            if (encoded.size() == 1)
                base = std::move(object.bytes);
        }
        return encoded;
    }

    /// True for a second copy of the entry that was stored last.
    bool repeatsLastEntry(const Item& item, const ContentHash& hash) const {
        if (last_item_ == nullptr || !sameName(*last_item_, item) ||
            last_item_->target != item.target)
            return false;
        if (hash != last_hash_)
            throw Error(ROCM_CK_INVALID_ARGUMENT, last_item_->origin, " and ", item.origin,
                        " hold different objects named '", item.name, "' for ", item.target,
                        ": rename one");
        return true;
    }

    void store(Job job, const std::vector<Encoded>& encoded) {
        Destination& destination = destinations_[job.front().output];
        Location base;
        for (std::size_t i = 0; i < job.size(); ++i) {
            const Item& item = job[i];
            const Encoded& object = encoded[i];
            if (repeatsLastEntry(item, object.hash))
                continue;
            last_item_ = &item;
            last_hash_ = object.hash;
            const auto [known, is_new] = destination.stored.try_emplace(object.hash);
            Location& location = known->second;
            // A base cannot share storage with a delta, or deltas would form chains.
            const bool unfit_as_base = i == 0 && job.size() > 1 && location.coding == Coding::Delta;
            if (is_new || unfit_as_base)
                location = {object.coding, destination.file->addFrame(object.stored, object.size),
                            base.coding, base.frame};
            if (i == 0)
                base = location;
            destination.file->addEntry(item.name, item.target, location);
            for (const SecondaryKey& key : object.keys)
                destination.file->addKey(key.key, item.name, item.target, key.value);
        }
        done_bytes_ += bytesIn(job);
        if (options_.progress)
            options_.progress(done_bytes_, total_bytes_);
    }

    std::vector<Item> items_;
    const WriteOptions& options_;
    std::vector<Destination> destinations_;
    std::uint64_t total_bytes_ = 0;
    std::uint64_t done_bytes_ = 0;
    const Item* last_item_ = nullptr;
    ContentHash last_hash_;
};

} // namespace

std::vector<PackSummary> writePacks(const std::vector<Output>& outputs, std::vector<Item> items,
                                    const WriteOptions& options) {
    return Writer(outputs, std::move(items), options).run();
}

} // namespace rocm_ck::host::pack
