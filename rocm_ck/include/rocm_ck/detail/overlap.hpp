// Whether strided tensors share memory. Interleaved views of one buffer, such as q, k and v, must
// not be taken for overlapping ones, so this is exact: it looks for indices that meet.
#pragma once

#include <rocm_ck/args.hpp>

#include <array>
#include <cstdint>
#include <numeric>

namespace rocm_ck::detail {

/// The bytes of a tensor: from `first` on, `element` bytes at each combination of the steps.
struct Footprint {
    struct Dimension {
        std::uint64_t step;
        std::uint64_t last; ///< index
    };

    std::uint64_t first;
    std::uint64_t end; ///< `first`, if it is empty; the rest then means nothing
    std::uint64_t element;
    std::size_t rank;
    std::array<Dimension, kMaxRank + 1> dimensions;
};

/// Whether a total is a sum of steps, each taken from 0 to `last` times.
class StepSums {
public:
    void add(Footprint::Dimension added) {
        if (added.step == 0 || added.last == 0)
            return;
        std::size_t place = 0;
        while (place < count_ && terms_[place].step > added.step)
            ++place;
        if (place < count_ && terms_[place].step == added.step) {
            terms_[place].last += added.last;
            return;
        }
        for (std::size_t i = count_++; i > place; --i)
            terms_[i] = terms_[i - 1];
        terms_[place] = added;
    }

    /// Also true if the strides are so irregular that the search gives up.
    bool mayReach(std::uint64_t total) {
        reach_[count_] = divisor_[count_] = 0;
        for (std::size_t i = count_; i-- > 0;) {
            reach_[i] = reach_[i + 1] + terms_[i].step * terms_[i].last;
            divisor_[i] = std::gcd(divisor_[i + 1], terms_[i].step);
        }
        return search(0, total);
    }

private:
    static constexpr std::size_t kMaxTerms = 2 * (kMaxRank + 1) + 1;

    /// Largest step first. In a regular layout, what the others can reach leaves it two choices.
    bool search(std::size_t i, std::uint64_t total) {
        if (total == 0 || --patience_ < 0)
            return true;
        if (total > reach_[i] || total % divisor_[i] != 0)
            return false;
        const auto [step, last] = terms_[i];
        const std::uint64_t least =
            total > reach_[i + 1] ? (total - reach_[i + 1] - 1) / step + 1 : 0;
        for (std::uint64_t times = least; times <= last && times <= total / step; ++times)
            if (search(i + 1, total - times * step))
                return true;
        return false;
    }

    std::size_t count_ = 0;
    int patience_ = 100000;
    std::array<Footprint::Dimension, kMaxTerms> terms_{};
    std::array<std::uint64_t, kMaxTerms + 1> reach_{};
    std::array<std::uint64_t, kMaxTerms + 1> divisor_{};
};

/// Counts into `a` from its start, and into `b` from its end. Their ranges must intersect.
[[gnu::noinline]] inline bool shareBytes(const Footprint& a, const Footprint& b) {
    StepSums sums;
    // Counting whole elements where possible keeps the steps' common divisor large.
    std::uint64_t unit = std::gcd(std::gcd(a.element, b.element), b.end - a.first);
    for (const Footprint* each : {&a, &b})
        for (std::size_t i = 0; i < each->rank; ++i) {
            sums.add(each->dimensions[i]);
            unit = std::gcd(unit, each->dimensions[i].step);
        }
    sums.add({unit, (a.element + b.element) / unit - 2});
    return sums.mayReach(b.end - unit - a.first);
}

/// Two indices meet if their difference, positive in the first dimension that differs, moves
/// nothing.
[[gnu::noinline]] inline bool repeatsAnElement(const Footprint& tensor) {
    for (std::size_t first = 0; first < tensor.rank; ++first) {
        const auto [step, last] = tensor.dimensions[first];
        StepSums sums;
        sums.add({step, last - 1});
        std::uint64_t behind = 0;
        for (std::size_t i = first + 1; i < tensor.rank; ++i) {
            sums.add({tensor.dimensions[i].step, 2 * tensor.dimensions[i].last});
            behind += tensor.dimensions[i].step * tensor.dimensions[i].last;
        }
        if (behind >= step && sums.mayReach(behind - step))
            return true;
    }
    return false;
}

inline bool overlapsItself(const Footprint& tensor) {
    // Nearly always, each step passes all that the later ones reach.
    std::uint64_t reach = 0;
    for (std::size_t i = tensor.rank; i-- > 0;) {
        if (tensor.dimensions[i].step <= reach)
            return repeatsAnElement(tensor);
        reach += tensor.dimensions[i].step * tensor.dimensions[i].last;
    }
    return false;
}

inline bool overlap(const Footprint& a, const Footprint& b) {
    return a.first < b.end && b.first < a.end && a.first != a.end && b.first != b.end &&
           shareBytes(a, b);
}

} // namespace rocm_ck::detail
