// Prints specs as JSON.
#pragma once

#include <rocm_ck/family.hpp>
#include <rocm_ck/gemm_spec.hpp>

#include <string>
#include <string_view>
#include <type_traits>

namespace rocm_ck {
namespace detail {

/// Builds one JSON object or array.
class Json {
public:
    static Json object() { return {'{', '}'}; }
    static Json array() { return {'[', ']'}; }

    template <class T>
    Json& add(const T& value) {
        separate();
        write(value);
        return *this;
    }

    template <class T>
    Json& add(std::string_view key, const T& value) {
        add(key);
        text_ += ": ";
        write(value);
        return *this;
    }

    std::string str() const { return text_ + close_; }

private:
    Json(char open, char close) : text_(1, open), close_(close) {}

    void separate() {
        if (text_.size() > 1)
            text_ += ", ";
    }

    void writeString(std::string_view value) {
        constexpr std::string_view kHex = "0123456789abcdef";
        text_ += '"';
        for (const char letter : value) {
            const auto byte = static_cast<unsigned char>(letter);
            if (byte < 0x20)
                text_ += {'\\', 'u', '0', '0', kHex[byte >> 4U], kHex[byte & 0xfU]};
            else if (letter == '"' || letter == '\\')
                text_ += {'\\', letter};
            else
                text_ += letter;
        }
        text_ += '"';
    }

    template <class T>
    void write(const T& value) {
        if constexpr (std::is_same_v<T, Json>)
            text_ += value.str();
        else if constexpr (std::is_same_v<T, Dim3>)
            write(object().add("m", value.m).add("n", value.n).add("k", value.k));
        else if constexpr (std::is_same_v<T, bool>)
            text_ += value ? "true" : "false";
        else if constexpr (std::is_enum_v<T>)
            writeString(enumName(value));
        else if constexpr (std::is_integral_v<T>)
            text_ += std::to_string(value);
        else
            writeString(value);
    }

    std::string text_;
    char close_;
};

/// A family whose fields are flat needs nothing more.
template <FamilySpec Spec>
Json jsonOf(Spec spec) {
    Json json = Json::object();
    Family<Spec>::fields(
        spec, [&](Role, int, const char* name, const auto& field) { json.add(name, field); });
    return json;
}

inline Json jsonOf(const GemmSpec& spec) {
    Json tensors = Json::array();
    for (int i = 0; i < spec.num_physical_tensors; ++i) {
        const PhysicalTensor& tensor = at(spec.physical_tensors, i);
        tensors.add(Json::object()
                        .add("name", tensor.name.view())
                        .add("dtype", tensor.dtype)
                        .add("layout", tensor.layout)
                        .add("args_slot", tensor.args_slot));
    }
    Json epilogue = Json::array();
    for (int i = 0; i < spec.num_epilogue_ops; ++i)
        epilogue.add(at(spec.epilogue_ops, i));
    return Json::object()
        .add("physical_tensors", tensors)
        .add("acc_dtype", spec.acc_dtype)
        .add("block_tile", spec.block_tile)
        .add("block_waves", spec.block_waves)
        .add("wave_tile", spec.wave_tile)
        .add("workgroup_size", spec.workgroup_size)
        .add("k_batch", spec.k_batch)
        .add("pipeline", spec.pipeline)
        .add("pipeline_scheduler", spec.pipeline_scheduler)
        .add("tile_partitioner", spec.tile_partitioner)
        .add("epilogue_ops", epilogue)
        .add("store_strategy", spec.store_strategy)
        .add("pad_m", spec.pad_m)
        .add("pad_n", spec.pad_n)
        .add("group_size", spec.group_size)
        .add("pad_k", spec.pad_k)
        .add("preshuffle_scales", spec.preshuffle_scales)
        .add("block_size", spec.block_size)
        .add("lhs_group_size", spec.lhs_group_size)
        .add("lhs_block_size", spec.lhs_block_size)
        .add("grouped", spec.grouped)
        .add("lds_stages", spec.lds_stages);
}

} // namespace detail

/// Only the spec's fields, as one object.
template <FamilySpec Spec>
std::string to_json(const Spec& spec) {
    return detail::jsonOf(spec).str();
}

template <FamilySpec Spec>
std::string to_json(const char* name, const Spec& spec, TargetSet targets) {
    detail::Json names = detail::Json::array();
    targets.for_each([&](GpuTarget target) { names.add(target); });
    return detail::Json::object()
        .add("name", name)
        .add("spec_type", Family<Spec>::spec_type)
        .add("targets", names)
        .add("spec", detail::jsonOf(spec))
        .str();
}

} // namespace rocm_ck
