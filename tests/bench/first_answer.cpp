// The shortest program that asks by Signature. With EMPTY, the program that it is compared with.
#include <rocm_ck/gemm_spec.hpp>
#include <rocm_ck/host.hpp>

int main() {
#ifndef EMPTY
    using namespace rocm_ck;
    constexpr auto kProduct =
        makeRequest(Signature{.dtype = DataType::FP16, .ops = {GemmOp{"a", "b", "c"}}});
    return Catalog({.name = "bench"}).query("gfx942", {kProduct, {1000, 1000, 1000}}) ? 0 : 1;
#endif
}
