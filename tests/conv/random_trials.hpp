// Seeded random problems, the same with every standard library.
#pragma once

#include "check/contraction/trials.hpp"
#include "check/conv/trials.hpp"

namespace rocm_ck::test {

class RandomTrials {
public:
    explicit RandomTrials(std::uint64_t seed) : random_(seed) {}

    /// `in_vectors` gives only what the fastest kernels take.
    host::conv::Trial convolution(bool depthwise, bool in_vectors) {
        host::conv::Trial trial = windows(false, in_vectors);
        host::conv::Layer& layer = trial.layer;
        layer.k = channels(in_vectors);
        if (depthwise)
            layer = {layer.n, layer.c, 1, 1, layer.sliding};
        else if (between(0, 3) == 0)
            layer = {1, 2, in_vectors ? 64 : layer.c, in_vectors ? 64 : layer.k, layer.sliding};
        trial.activation = static_cast<ConvActivation>(between(0, 1) * between(1, 5));
        for (bool* option : {&trial.has_bias, &trial.has_residual, &trial.clamps, &trial.is_gated})
            *option = between(0, 2) == 0;
        return trial;
    }

    /// Of one to three dimensions.
    host::conv::Trial windows(bool pools, bool in_vectors = false) {
        host::conv::Sliding sliding{{1, 1, 1}, {1, 1, 1}};
        const int dimensions = between(1, 3);
        sliding.ceil_mode = pools && between(0, 1) == 0;
        for (auto i = static_cast<std::size_t>(3 - dimensions); i < 3; ++i) {
            sliding.window[i] = between(1, 6 - dimensions - dimensions / 3);
            sliding.stride[i] = between(1, 5 - dimensions);
            sliding.dilation[i] = between(0, 1) == 0 ? 1 : between(2, 4);
            sliding.pad[i] = between(0, pools ? sliding.window[i] / 2 : 3);
            sliding.pad_end[i] = pools ? sliding.pad[i] : between(0, 3);
            const int span = (sliding.window[i] - 1) * sliding.dilation[i] + 1;
            sliding.image[i] = std::max(span - sliding.pad[i] - sliding.pad_end[i], 1) +
                               between(0, 40 / (dimensions * dimensions));
        }
        constexpr std::array kFast = {host::conv::Arrangement::ChannelsLast,
                                      host::conv::Arrangement::Sliced};
        return {.layer = {between(1, 2), 1, channels(in_vectors), 0, sliding},
                .arrangement = in_vectors ? detail::at(kFast, between(0, 1))
                                          : static_cast<host::conv::Arrangement>(between(0, 3)),
                .has_indices = between(0, 1) == 0,
                .counts_padding = between(0, 1) == 0};
    }

    /// Up to two labels for each of batch, M, N and K, in any order in each tensor and its memory.
    host::contraction::Trial contraction(bool in_vectors) {
        host::contraction::Trial trial;
        char label = 'a';
        for (const unsigned tensors : {0b111U, 0b101U, 0b110U, 0b011U})
            for (int i = between(in_vectors && tensors != 0b111 ? 1 : 0, 2); i > 0; --i, ++label) {
                trial.lengths[label] =
                    tensors == 0b111 || i == 2 ? between(1, 3) : channels(in_vectors);
                for (std::size_t tensor = 0; tensor < 3; ++tensor)
                    if ((tensors >> tensor & 1) != 0)
                        trial.labels[tensor] += label;
            }
        for (std::size_t tensor = 0; tensor < 3; ++tensor) {
            trial.labels[tensor] = shuffled(trial.labels[tensor]);
            trial.orders[tensor] = shuffled(trial.labels[tensor]);
        }
        trial.has_extras = between(0, 1) == 0;
        return trial;
    }

private:
    int between(int least, int most) {
        return least + static_cast<int>(random_() % static_cast<unsigned>(most - least + 1));
    }

    int channels(bool in_vectors) {
        return in_vectors || between(0, 1) == 0 ? 8 * between(1, 3) : between(1, 11);
    }

    std::string shuffled(std::string text) {
        for (std::size_t i = 1; i < text.size(); ++i)
            std::swap(text[i], text[random_() % (i + 1)]);
        return text;
    }

    std::mt19937_64 random_;
};

} // namespace rocm_ck::test
