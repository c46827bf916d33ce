// Contractions, GEMMs with combined operands, and tf32, each in one call. Every one computes
// c = (alpha a b + beta addend) factor, at any strides. See docs/contraction.md.
#pragma once

#include <rocm_ck/operation.hpp>

namespace rocm_ck {

/// The tensors are like c, which either may be. A stride of 0 broadcasts.
struct ProductEpilogue {
    TypedTensor addend = {};
    TypedTensor factor = {};
    float alpha = 1;
    float beta = 1;
};

struct ContractionCall {
    std::string equation; ///< such as "bhqd,bhkd->bhqk"
    TypedTensor a, b, c;
    ProductEpilogue epilogue = {};
};

/// `values` times `scale` plus `shift`, elementwise. All have one shape.
struct CombinedOperand {
    TypedTensor values;
    TypedTensor scale = {};
    TypedTensor shift = {};
};

/// a is [m, k] and b is [k, n]. Any tensor may have a batch in front.
struct GemmMultiAbdCall {
    CombinedOperand a, b;
    TypedTensor c;
    ProductEpilogue epilogue = {};
};

/// Likewise, in FP32.
struct GemmTf32Call {
    TypedTensor a, b, c;
    ProductEpilogue epilogue = {};
};

namespace detail {

inline NamedOperation withProduct(NamedOperation operation, const TypedTensor& a,
                                  const TypedTensor& b, const TypedTensor& c,
                                  const ProductEpilogue& epilogue) {
    operation.bind("a", a).bind("b", b).bind("c", c);
    operation.bind("addend", epilogue.addend).bind("factor", epilogue.factor);
    operation.set("alpha", epilogue.alpha).set("beta", epilogue.beta);
    return operation;
}

} // namespace detail

inline NamedOperation operationOf(const Catalog& catalog, const ContractionCall& call) {
    return detail::withProduct(
        {catalog,
         "contraction",
         {detail::fieldText("dtype", call.a.dtype), "equation=" + call.equation}},
        call.a, call.b, call.c, call.epilogue);
}

inline NamedOperation operationOf(const Catalog& catalog, const GemmMultiAbdCall& call) {
    NamedOperation operation(catalog, "gemm_multi_abd",
                             {detail::fieldText("dtype", call.a.values.dtype),
                              detail::fieldText("b_dtype", call.b.values.dtype)});
    operation.bind("a_scale", call.a.scale).bind("a_shift", call.a.shift);
    operation.bind("b_scale", call.b.scale).bind("b_shift", call.b.shift);
    return detail::withProduct(std::move(operation), call.a.values, call.b.values, call.c,
                               call.epilogue);
}

inline NamedOperation operationOf(const Catalog& catalog, const GemmTf32Call& call) {
    return detail::withProduct({catalog, "gemm_tf32"}, call.a, call.b, call.c, call.epilogue);
}

// Each queues its operation. To ask first, use `operationOf(catalog, call).query(where)`.

inline Status runContraction(const Catalog& catalog, Device device, const ContractionCall& call,
                             void* stream = nullptr) {
    return operationOf(catalog, call).runOnce(device, stream);
}

inline Status runGemmMultiAbd(const Catalog& catalog, Device device, const GemmMultiAbdCall& call,
                              void* stream = nullptr) {
    return operationOf(catalog, call).runOnce(device, stream);
}

inline Status runGemmTf32(const Catalog& catalog, Device device, const GemmTf32Call& call,
                          void* stream = nullptr) {
    return operationOf(catalog, call).runOnce(device, stream);
}

} // namespace rocm_ck
