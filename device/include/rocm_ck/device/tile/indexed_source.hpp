// Sources whose rows and columns each stand for several indices. An element lies at the sum of its
// row's offset and its column's, so each of those is worked out once for many elements. They have
//
//   kType, has_vectors        whether runs of 16 bytes along a row are whole and aligned
//   locateRow(), locateCol()  give a Place
//   ofLane(place, lane)       another lane's
//   contains(row, col)        for two places; else the element is padding
//   address(row, col)         or read<Count>(row, col), if the elements are computed
#pragma once

#include <rocm_ck/device/primitives/convert.hpp>
#include <rocm_ck/windows.hpp>

namespace rocm_ck::device::tile {

/// Every lane of the wave must call it.
template <class Word>
ROCM_CK_DEVICE Word wordOfLane(Word word, int lane) {
    if constexpr (sizeof word == 8) {
        const auto halves = __builtin_bit_cast(Vector<int, 2>, word);
        return __builtin_bit_cast(
            Word, Vector<int, 2>{wordOfLane(halves[0], lane), wordOfLane(halves[1], lane)});
    } else {
        return shuffle<kTargetInfo.wavefront_size>(word, lane);
    }
}

/// A tensor at any strides, with some of its dimensions as rows and the others as columns.
template <DataType Type, std::size_t RowRank, std::size_t ColRank>
struct StridedSource {
    static constexpr DataType kType = Type;

    struct Place {
        long_index_t offset;
        bool is_inside;
    };

    const Stored<Type>* first;
    detail::Modes<RowRank> rows;
    detail::Modes<ColRank> cols;
    bool has_vectors;

    ROCM_CK_DEVICE Place locateRow(int row) const { return {rows.offsetOf(row), row < rows.size}; }
    ROCM_CK_DEVICE Place locateCol(int col) const { return {cols.offsetOf(col), col < cols.size}; }
    ROCM_CK_DEVICE static Place ofLane(Place place, int lane) {
        return {wordOfLane(place.offset, lane), wordOfLane(int{place.is_inside}, lane) != 0};
    }
    ROCM_CK_DEVICE static bool contains(Place row, Place col) {
        return row.is_inside && col.is_inside;
    }
    ROCM_CK_DEVICE const Stored<Type>* address(Place row, Place col) const {
        return first + col.offset + row.offset;
    }
};

/// Images, with a row for each window and a column for each tap and channel.
template <DataType Type>
struct Im2colSource {
    static constexpr DataType kType = Type;

    struct Place {
        long_index_t offset;
        unsigned at[3]; ///< wraps around where it is negative
    };

    const Stored<Type>* first;
    std::array<long_index_t, 5> strides; ///< of images, channels, and the three axes
    detail::Windows windows;
    detail::Divisor channels;
    bool has_vectors;

    ROCM_CK_DEVICE Place locateWindow(detail::WindowPosition position) const {
        Place place{position.image * strides[0], {}};
        unrolled<3>([&](auto i) {
            const detail::WindowAxis& axis = windows.axes[i];
            place.at[i] = static_cast<unsigned>(position.at[i]) * axis.stride + axis.origin;
            place.offset += static_cast<int>(place.at[i]) * strides[2 + i];
        });
        return place;
    }

    ROCM_CK_DEVICE Place locateTap(std::array<int, 3> tap, int channel) const {
        Place place{channel * strides[1], {}};
        unrolled<3>([&](auto i) {
            place.at[i] = static_cast<unsigned>(tap[i]) * windows.axes[i].dilation;
            place.offset += static_cast<int>(place.at[i]) * strides[2 + i];
        });
        return place;
    }

    ROCM_CK_DEVICE Place locateRow(int row) const {
        Place place = locateWindow(windows.position(row));
        place.at[1] = row < windows.count ? place.at[1] : kOutside;
        return place;
    }

    ROCM_CK_DEVICE Place locateCol(int col) const {
        const bool exists = col < windows.taps() * channels.value;
        const int channel = channels.take(col);
        Place place = locateTap(windows.tap(col), channel);
        place.at[2] = exists ? place.at[2] : kOutside;
        return place;
    }

    ROCM_CK_DEVICE static Place ofLane(Place place, int lane) {
        place.offset = wordOfLane(place.offset, lane);
        unrolled<3>([&](int i) { place.at[i] = wordOfLane(place.at[i], lane); });
        return place;
    }

    ROCM_CK_DEVICE bool contains(const Place& row, const Place& col) const {
        bool is_inside = true;
        unrolled<3>([&](auto i) {
            is_inside &= row.at[i] + col.at[i] < static_cast<unsigned>(windows.axes[i].length);
        });
        return is_inside;
    }

    ROCM_CK_DEVICE const Stored<Type>* address(const Place& row, const Place& col) const {
        return first + col.offset + row.offset;
    }

private:
    /// No coordinate of up to 2^30 either way brings this back into an image.
    static constexpr unsigned kOutside = 1U << 31;
};

/// One of the tensors of a CombinedSource. It may be the same all along its rows or its columns.
template <DataType Type>
struct Term {
    const Stored<Type>* first; ///< null if it is left out
    long_index_t row_stride;
    long_index_t col_stride; ///< 0 or 1, for a source that has vectors

    template <int Count>
    ROCM_CK_DEVICE Vector<float, Count> read(int row, int col, float absent) const {
        if (first == nullptr)
            return absent;
        const Stored<Type>* from = first + row * row_stride + col * col_stride;
        if (Count == 1 || col_stride == 0)
            return widen<Type>(*from);
        return widenVector<Type>(loadVector<Count>(from));
    }
};

/// An elementwise function of several matrices, rounded to `Type`. `function.read<Count>(row, col)`
/// gives a run of it as floats.
template <DataType Type, class Function>
struct CombinedSource {
    static constexpr DataType kType = Type;
    using Place = int;

    Function function;
    int rows;
    int cols;
    bool has_vectors;

    ROCM_CK_DEVICE static int locateRow(int row) { return row; }
    ROCM_CK_DEVICE static int locateCol(int col) { return col; }
    ROCM_CK_DEVICE static int ofLane(int place, int lane) { return wordOfLane(place, lane); }
    ROCM_CK_DEVICE bool contains(int row, int col) const { return row < rows && col < cols; }

    template <int Count>
    ROCM_CK_DEVICE Vector<Stored<Type>, Count> read(int row, int col) const {
        const Vector<float, Count> values = function.template read<Count>(row, col);
        // Clang 22 crashes for NVIDIA where a lone fp16 conversion goes into a pair.
        if constexpr (Count == 1)
            return narrowVector<Type>(Vector<float, 2>(values[0]))[0];
        else
            return narrowVector<Type>(values);
    }
};

template <class Source>
inline constexpr bool kLiesInMemory = requires { &Source::address; };

/// `Count` elements from a place on, or zeros.
template <int Count, class Source, class Place>
ROCM_CK_DEVICE auto readOrZero(const Source& source, const Place& row, const Place& col) {
    using Run = Vector<Stored<Source::kType>, Count>;
    if constexpr (kLiesInMemory<Source>) {
        const auto* from = source.address(row, col);
        return source.contains(row, col) ? loadVector<Count>(from) : Run{};
    } else {
        return source.contains(row, col) ? source.template read<Count>(row, col) : Run{};
    }
}

} // namespace rocm_ck::device::tile
