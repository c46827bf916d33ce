// Lists that look like other lists. parsers_test.cpp has the ordinary ones.
#include "base/error.hpp"
#include "check/shape_list.hpp"

#include <gmock/gmock.h>

namespace rocm_ck::host {
namespace {

/// The shapes, or the error.
std::string outcomeOf(std::string_view text) {
    try {
        std::vector<std::string> shapes;
        for (const auto& shape : parseShapeList(text, {"m", "n", "k", "batch"}, 3))
            shapes.push_back(join(shape, "x"));
        return join(shapes, " ");
    } catch (const Malformed& error) {
        return error.what();
    }
}

TEST(ShapeList, ReadsWhatAListMeans) {
    for (const char* text :
         {"#,M,N,K,batch\n1,16,32,64,2", "M,N,K,batch_stride_a,batch_count\n16,32,64,128,2",
          "batch_id,B,M,N,K\n7,2,16,32,64", "A,B,M,N,K,groups\n8,8,16,32,64,2",
          "m,n,k,name,batch\n16,32,64,layer #1,2", "m n k batch # sizes\n16\t32  64 2 # \"first",
          "m,name,n,k,batch\n16,\"big\" one,\"32\",64,2",
          "name,m,n,k,batch\n\"a #1\nb\",16,32,64,2 # \"x",
          "name,m,n,k,batch\n#old,1,2,3,4\n\"big\" layer,16,32,64,2",
          "\"time\n(us)\",m,n,k,batch\n5,16,32,64,2", "# C[M,N] = A[M,K] B[K,N]\n16 32 64 2",
          "# the weights are N by K, for M tokens\n16 32 64 2", "# MxNxK and batch\n16x32x64x2"})
        EXPECT_EQ(outcomeOf(text), "16x32x64x2") << text;
    EXPECT_EQ(outcomeOf("name,m,n,k\n\"a\" b,1,2,3\n\"c\",4,5,6"), "1x2x3x1 4x5x6x1");
}

TEST(ShapeList, NamesTheLineThatIsInDoubt) {
    for (const auto& [text, start] :
         {std::pair("# id,m,n,k\n1,16,32,64", "line 2: a comment above"),
          {"# my model\n# k n m\n16 32 64", "line 3: a comment above"},
          {"# order: KxNxM\n16x32x64", "line 2: a comment above"},
          {"# B M N K\n2 16 32 64", "line 2: a comment above"},
          {"# m n k flops\n16 32 64 65536", "line 2: a comment above"},
          {"layer,M,N,K\n#1,16,32,64\nq,8,8,8", "line 2: it may be a row"},
          {"m,n,k,m\n1,2,3,4", "line 1: several columns could be m"},
          {"m,n,k,batch_a,batch_b\n1,2,3,4,5", "line 1: several columns could be batch"},
          {"layer name m n k time\nq 16 32 64 5", "line 2: it has 5 columns"},
          {"1 2 3\n4 5 6.500\nm n k\n7 8 9", "line 2: '6.500'"}})
        EXPECT_THAT(outcomeOf(text), testing::StartsWith(start)) << text;
}

} // namespace
} // namespace rocm_ck::host
