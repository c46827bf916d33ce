// Built only inside a project that supplies CK Tile's headers.
#if __has_include(<ck_tile/core/numeric/integer.hpp>)
#include <ck_tile/core/numeric/integer.hpp>
#include <rocm_ck/index_t.hpp>

#include <gtest/gtest.h>

#include <type_traits>

TEST(CkTile, SharesItsIndexTypes) {
    EXPECT_TRUE((std::is_same_v<rocm_ck::index_t, ck_tile::index_t>));
    EXPECT_TRUE((std::is_same_v<rocm_ck::long_index_t, ck_tile::long_index_t>));
}
#endif
