// Serves a small mixture-of-experts language model in bf16, on whichever device is best here: it
// prefills a batch of prompts, then decodes from a paged cache. Built with a host compiler alone.
//
//   example-llm-decode [STEPS PROMPT_LENGTH...]
#include "engine.hpp"
#include "reference.hpp"

#include <cstdio>
#include <cstdlib>
#include <set>

using namespace rocm_ck;

namespace {

struct Batch {
    int steps = 4;                         ///< of decoding
    std::vector<int> counts = {5, 16, 30}; ///< the prompts' lengths

    int sequences() const { return static_cast<int>(counts.size()); }

    std::vector<int> prompts() const {
        std::mt19937 random(2);
        std::vector<int> tokens(std::reduce(counts.begin(), counts.end()));
        for (int& token : tokens)
            token = static_cast<int>(random() % kVocabulary);
        return tokens;
    }
};

struct Server {
    Memory memory;
    Engine engine;
    Pass prefill;
    Pass decode; ///< reads the tokens that the pass before it chose

    Server(const Catalog& catalog, std::optional<Device> device, const Weights& weights,
           const Batch& batch)
        : memory(device), engine(catalog, memory, weights, batch.sequences(),
                                 std::ranges::max(batch.counts) + batch.steps),
          prefill(engine.passOver(memory.make(I32, {std::ssize(batch.prompts())}, batch.prompts()),
                                  batch.counts)),
          decode(engine.passOver(engine.next, std::vector(batch.counts.size(), 1))) {}
};

/// Asks about every step before any runtime starts or any memory is taken.
bool isAvailable(const Catalog& catalog, Device device, const Weights& weights,
                 const Batch& batch) {
    const Server shapes(catalog, std::nullopt, weights, batch);
    std::set<std::string> shown;
    bool all = true;
    for (const Pass* pass : {&shapes.prefill, &shapes.decode})
        for (const auto& [name, operation] : pass->steps) {
            const Availability answer = operation.query(device.name());
            const std::string text = answer ? answer.kernel : answer.message();
            if (shown.insert(name + text).second)
                std::printf("%-10s %s\n", name, text.c_str());
            all = all && answer;
        }
    return all;
}

/// Follows the passes with a reference for each sequence.
class Judge {
public:
    Judge(const Weights& weights, int sequences) : references_(sequences, Reference(weights)) {}

    void follow(const Server& server, const Pass& pass, const std::vector<int>& tokens,
                const std::vector<int>& counts) {
        const Memory& memory = server.memory;
        const Matrix logits{0, kVocabulary, memory.read<std::uint16_t>(server.engine.logits)};
        const std::vector<int> next = memory.read<int>(server.engine.next);
        std::vector<Choices> choices(tokens.size());
        for (int layer = 0; layer < kLayers; ++layer)
            for (int i = 0; const int expert : memory.read<int>(pass.experts[layer])) {
                choices[i / kTopk][layer][i % kTopk] = expert;
                ++i;
            }
        for (int sequence = 0, row = 0; sequence < std::ssize(counts); ++sequence) {
            Row expected;
            for (int i = 0; i < counts[sequence]; ++i, ++row)
                expected = references_[sequence].next(tokens[row], choices[row]);
            for (int token = 0; token < kVocabulary; ++token)
                note(std::abs(logits.at(sequence, token) - expected[token]));
            note(std::ranges::max(expected) - expected.at(next[sequence]));
            note(references_[sequence].regret());
        }
    }

    /// Of any logit, the routers' included, or of any choice that was made by them.
    double worstError() const { return worst_; }

private:
    void note(double error) { worst_ = std::isnan(worst_) || error < worst_ ? worst_ : error; }

    std::vector<Reference> references_;
    double worst_ = 0;
};

int run(const Batch& batch) {
    const Catalog catalog;
    const Device device = catalog.bestDevice("fused_moe_gemm_bf16_skinny").value();
    const Weights weights;
    if (!isAvailable(catalog, device, weights, batch))
        return 1;
    Server server(catalog, device, weights, batch);
    server.prefill.prepare(device, server.memory);
    server.decode.prepare(device, server.memory);

    Judge judge(weights, batch.sequences());
    std::vector<int> tokens = batch.prompts();
    std::vector<int> counts = batch.counts;
    std::vector<int> lengths(counts.size());
    std::vector<std::string> texts(counts.size());
    for (int step = 0; step <= batch.steps; ++step) {
        Pass& pass = step == 0 ? server.prefill : server.decode;
        std::ranges::transform(lengths, counts, lengths.begin(), std::plus{});
        server.memory.write(server.engine.lengths, lengths);
        pass.run();
        judge.follow(server, pass, tokens, counts);
        tokens = server.memory.read<int>(server.engine.next);
        std::ranges::fill(counts, 1);
        for (std::size_t i = 0; i < texts.size(); ++i)
            texts[i].append(" ").append(std::to_string(tokens[i]));
    }
    for (std::size_t i = 0; i < texts.size(); ++i)
        std::printf("after %d tokens:%s\n", batch.counts[i], texts[i].c_str());

    // Logits have a deviation of about 1. Values are rounded to bf16, by up to 2^-8 of their size,
    // twelve times in a layer, and such errors add up as a random walk. Four of those deviations,
    // for the worst of many logits, are allowed.
    const double tolerance = 4 * std::sqrt(12.0 * kLayers / 3) * 0x1p-8;
    const bool is_right = judge.worstError() <= tolerance;
    std::printf("%d sequences on %s: %s, off by at most %.2g where %.2g is allowed\n",
                batch.sequences(), device.name().c_str(), is_right ? "verified" : "FAILED",
                judge.worstError(), tolerance);
    return is_right ? 0 : 1;
}

} // namespace

int main(int argc, char** argv) try {
    std::vector<int> numbers;
    for (int i = 1; i < argc; ++i) {
        char* end = nullptr;
        const long value = std::strtol(argv[i], &end, 10);
        numbers.push_back(*end == '\0' && value > 0 && value <= 4096 ? static_cast<int>(value) : 0);
    }
    if (argc == 1)
        return run({});
    if (argc > 2 && std::ranges::count(numbers, 0) == 0)
        return run({numbers[0], {numbers.begin() + 1, numbers.end()}});
    std::fputs("usage: example-llm-decode [STEPS PROMPT_LENGTH...], each from 1 to 4096\n", stderr);
    return 2;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
