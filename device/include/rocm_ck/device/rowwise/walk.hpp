// One thread's passes over its share of a row.
#pragma once

#include <rocm_ck/device/rowwise/team.hpp>

namespace rocm_ck::device::rowwise {

/// A row is a body of aligned vectors, and single elements before and after it. The body is taken
/// in batches of Depth vectors for each thread. The last batch stays in registers, and the next
/// pass starts there and goes the other way: so a row of one batch is read once, and a longer one
/// is read again in the order that suits a cache.
template <class Held, int Width, int Depth>
class Walk {
    static constexpr int kSinglesAtOnce = 4;

public:
    /// The elements before the first aligned vector.
    template <DataType Type>
    ROCM_CK_DEVICE static int headOf(const Line<Type>& line) {
        return static_cast<int>((0U - line.addressBits()) % 16 / sizeof(Stored<Type>));
    }

    /// Unless `vectors_fit` in every tensor from `head` on, all elements are single.
    template <int Threads>
    ROCM_CK_DEVICE Walk(const Team<Threads>& team, int cols, int head, bool vectors_fit)
        : member_(team.member()), shift_(team.shift()), head_(head),
          body_(vectors_fit && cols > head ? (cols - head) & -Width : 0), singles_(cols - body_) {
        const unsigned rounds = static_cast<unsigned>(body_ / Width + team.size() - 1) >> shift_;
        batches_ = static_cast<int>((rounds + Depth - 1) / Depth);
    }

    /// Calls `visit(Count<W>, Vector<Held, W>& values, col)` for each piece. The values are what
    /// the previous pass left or, which must be the same, `read(Count<W>, col)`. That has no
    /// effects: to load without branching, it is also called for pieces whose values are thrown
    /// away.
    template <class Read, class Visit>
    ROCM_CK_DEVICE void pass(Read read, Visit visit) {
        sweep(read, [&](auto width, auto& values, int col, bool is_own) ROCM_CK_DETAIL_INLINE {
            if (is_own)
                visit(width, values, col);
        });
    }

    /// Also visits the pieces to throw away, with a fourth argument that is false for them. In a
    /// lone pass(), the compiler would move each load behind its branch, and wait for it there.
    template <class Read, class Visit>
    ROCM_CK_DEVICE void sweep(Read read, Visit visit) {
        const int stride = Width << shift_;
#pragma nounroll
        for (int i = 0; i < batches_; ++i) {
            const int batch = passes_ % 2 == 0 ? i : batches_ - 1 - i;
            const int first = batch * Depth * stride + member_ * Width;
            if (i > 0 || passes_ == 0) {
#pragma unroll
                for (int n = 0; n < Depth; ++n)
                    held_[n] =
                        read(Count<Width>{}, head_ + smaller(first + n * stride, body_ - Width));
            }

#pragma unroll
            for (int n = 0; n < Depth; ++n)
                visit(Count<Width>{}, held_[n], head_ + first + n * stride,
                      first + n * stride < body_);
        }
        ++passes_;
#pragma nounroll
        for (int first = member_; first < singles_; first += kSinglesAtOnce << shift_) {
            Vector<Held, 1> values[kSinglesAtOnce];
#pragma unroll
            for (int n = 0; n < kSinglesAtOnce; ++n)
                values[n] =
                    read(Count<1>{}, columnOfSingle(smaller(first + (n << shift_), singles_ - 1)));
#pragma unroll
            for (int n = 0; n < kSinglesAtOnce; ++n)
                visit(Count<1>{}, values[n], columnOfSingle(first + (n << shift_)),
                      first + (n << shift_) < singles_);
        }
    }

    /// Calls `visit(col)` for each of this thread's elements, in a loop that takes little code.
    template <class Visit>
    ROCM_CK_DEVICE void forEachColumn(Visit visit) const {
#pragma nounroll
        for (int at = member_ * Width; at < body_;
             at += at % Width == Width - 1 ? (Width << shift_) - Width + 1 : 1)
            visit(head_ + at);
#pragma nounroll
        for (int number = member_; number < singles_; number += 1 << shift_)
            visit(columnOfSingle(number));
    }

private:
    ROCM_CK_DEVICE int columnOfSingle(int number) const {
        return number < head_ ? number : number + body_;
    }

    int member_;
    int shift_;
    int head_;
    int body_;
    int singles_;
    int batches_ = 0;
    int passes_ = 0;
    Vector<Held, Width> held_[Depth] = {};
};
} // namespace rocm_ck::device::rowwise
