// Counts the bank conflicts of the tuned AMD loops, in a model of LDS: 32 banks of 4 bytes, which
// serve 128 bytes of neighbouring lanes at a time. CDNA's 16-byte reads pair other lanes.
#include <rocm_ck/device/primitives/lds_tile.hpp>

#include <algorithm>
#include <array>
#include <cstdio>
#include <functional>

namespace {

using namespace rocm_ck;
using Address = std::function<int(int lane)>;

alignas(128) std::array<std::uint16_t, 16384> memory;

template <int Cols>
int byteOf(int row, int col) {
    const device::LdsTile<DataType::FP16, 128, Cols> tile{memory.data()};
    return static_cast<int>(tile.at(row, col) - memory.data()) * 2;
}

/// The most lanes that meet in one bank.
int ways(int bytes, const Address& address) {
    int most = 0;
    for (int first = 0; first < 64; first += 128 / bytes) {
        std::array<int, 32> users{};
        for (int lane = first; lane < first + 128 / bytes; ++lane)
            most = std::max(most, ++users.at(static_cast<std::size_t>(address(lane) / 4 % 32)));
    }
    return most;
}

/// Lanes 0 to 3 are served with 20 to 23, 4 to 7 with 16 to 19, and so on.
int pairedOnCdna(int place) {
    const int own = place / 32 * 32 + place % 32 / 8 * 4 + place % 4;
    return place % 8 < 4 ? own : own ^ 20;
}

/// Copies by rows, and reads of fragments by lanes of which each `edge` take different rows.
template <int Cols>
int worstOf(int edge) {
    int most = ways(16, [](int lane) { return byteOf<Cols>(lane * 8 / Cols, lane * 8 % Cols); });
    for (int k = 0; k < Cols; k += 8) {
        const auto read = [&](int lane) {
            return byteOf<Cols>(lane % edge, (k + lane / edge * 8) % Cols);
        };
        most = std::max(most, ways(16, read));
        if (k % (64 / edge * 8) == 0)
            most = std::max(most, ways(16, [&](int place) { return read(pairedOnCdna(place)); }));
    }
    return most;
}

bool expect(const char* what, int found, int wanted) {
    std::printf("%s: %d-way\n", what, found);
    return found == wanted;
}

} // namespace

int main() {
    const auto transposing = [](int lane) {
        return byteOf<64>(lane % 8 + lane / 16 % 2 * 8, (lane / 8 % 2 + lane / 32 * 2) * 4);
    };
    // Attention backward: two keys of P, or four columns of Q, from each group's own query.
    const auto query = [](int lane) { return lane / 16 % 2 * 4 + lane / 32 * 16; };
    const auto keys = [&](int lane) { return byteOf<64>(query(lane), lane % 16 * 2); };
    const auto columns = [&](int lane) { return byteOf<128>(query(lane), lane % 16 * 4); };
    const std::array results = {
        expect("rows of 64 bytes", worstOf<32>(16), 1),
        expect("rows of 128 bytes", std::max(worstOf<64>(16), worstOf<64>(32)), 1),
        expect("rows of 256 bytes", std::max(worstOf<128>(16), worstOf<128>(32)), 1),
        expect("transposing V", ways(8, transposing), 1),
        expect("transposing P and Q", std::max(ways(4, keys), ways(8, columns)), 1),
        expect("without the swizzle", ways(16, [](int lane) { return lane % 16 * 128; }), 8)};
    return std::ranges::count(results, false) == 0 ? 0 : 1;
}
