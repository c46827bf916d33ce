// Lets operator_references.py call the references of `rocm-ck check` on one row.
#include "check/elementwise/reference.hpp"
#include "check/rowwise/reference.hpp"

using namespace rocm_ck;
using namespace rocm_ck::host;

namespace {

template <class Op>
std::optional<Op> named(std::string_view name) {
    for (int i = 0; detail::isDeclared(static_cast<Op>(i)); ++i)
        if (name == enumName(static_cast<Op>(i)))
            return static_cast<Op>(i);
    return std::nullopt;
}

Estimates evaluate(std::string_view op, const Numbers& x, const Numbers& a, const Numbers& b,
                   double scalar) {
    Estimates result;
    if (const auto elementwise_op = named<ElementwiseOp>(op)) {
        for (std::size_t i = 0; i < x.size(); ++i)
            result.push_back(elementwise::apply(*elementwise_op, x[i], a[i]));
    } else if (const auto reduce_op = named<ReduceOp>(op)) {
        result.push_back({rowwise::reduce(*reduce_op, x)});
    } else if (const auto rowwise_op = named<RowwiseOp>(op)) {
        result = op == "Softmax" ? rowwise::softmax(x, 0)
                                 : rowwise::normalize(*rowwise_op, x, a, b, scalar, 0);
    } else if (op == "SmoothQuant") {
        for (const double value : x)
            result.push_back({value});
        rowwise::multiply(result, a);
        const Estimate scale = rowwise::quantize(result, DataType::I8);
        result.push_back(scale);
    } else {
        const auto chosen = rowwise::greatest(x, static_cast<std::size_t>(scalar));
        result = rowwise::topkWeights(x, chosen, op == "TopkRenormalized", 0);
        for (const std::size_t index : chosen)
            result.push_back({static_cast<double>(index)});
    }
    return result;
}

} // namespace

/// Each input has `count` numbers, and `out` has room for twice as many. Returns how many it got.
extern "C" int reference(const char* op, int count, const double* x, const double* a,
                         const double* b, double scalar, double* out) {
    const Estimates result = evaluate(op, {x, x + count}, {a, a + count}, {b, b + count}, scalar);
    std::ranges::transform(result, out, &Estimate::value);
    return static_cast<int>(result.size());
}
