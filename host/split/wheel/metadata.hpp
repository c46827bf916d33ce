// Names, tags and the text files that describe a wheel.
#pragma once

#include "base/bytes.hpp"

#include <map>
#include <vector>

namespace rocm_ck::host::wheel {

/// NAME-VERSION[-BUILD]-PYTHON-ABI-PLATFORM.whl
struct FileName {
    std::string distribution;
    std::string version;
    std::string build;
    std::string python;
    std::string abi;
    std::string platform; ///< like the two before it, one or more tags that dots separate

    static FileName parse(std::string_view text);
    std::string str() const;
    /// Every combination, as WHEEL lists them.
    std::vector<std::string> tags() const;
    /// Replaces the tags that promise to work with an older C library than glibc 2.`minor`.
    void requireGlibc(int minor, std::string_view machine);
};

/// A project's or an extra's name as PEP 503 spells it, or with `_` as file names do.
std::string normalised(std::string_view name, char separator = '-');

/// METADATA or WHEEL: headers up to the first empty line, then a body. What is not changed keeps
/// its bytes.
class Headers {
public:
    explicit Headers(Bytes text = "");

    std::vector<std::string> all(std::string_view key) const;
    /// Empty if there is none.
    std::string first(std::string_view key) const;
    void add(std::string_view key, std::string_view value);
    /// In the place of the first that it had.
    void replace(std::string_view key, const std::vector<std::string>& values);
    void setBody(std::string_view body) { rest_ = cat(newline_, body); }
    std::string str() const;

private:
    std::vector<std::string> fields_; ///< each with its continuation lines, and its line ends
    std::string rest_;
    std::string newline_ = "\n";
};

/// The hash of one member, as RECORD spells it.
class Sha256 {
public:
    Sha256();
    ~Sha256();
    void add(Bytes bytes);
    std::string text();

private:
    struct State;
    std::unique_ptr<State> state_;
};

std::string recordLine(std::string_view name, std::string_view hash, std::string_view size);

} // namespace rocm_ck::host::wheel
