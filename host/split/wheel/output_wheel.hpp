// A wheel that is being written, from members of the input and staged files.
#pragma once

#include "split/wheel/input_wheel.hpp"

namespace rocm_ck::host::wheel {

class OutputWheel {
public:
    /// With the input's own distribution, it keeps the input's directory names.
    OutputWheel(const InputWheel& input, FileName name, Staging& staging);

    const FileName& name() const { return name_; }
    const std::string& path() const { return path_; } ///< in the staging directory

    /// A member in the input's .data or .dist-info directory goes into this wheel's.
    void add(const Member& member);
    /// A file of the .dist-info directory. It replaces any of that name.
    void addInfo(const std::string& name, Bytes text);
    /// Adds RECORD.
    void write(const SplitOptions& options);

private:
    struct Item {
        const zip::Entry* original = nullptr;
        std::string staged; ///< takes the place of the original's contents
        std::uint32_t mode = 0;
        bool compress = true;
    };

    std::string ownName(const std::string& name) const;

    const InputWheel& input_;
    FileName name_;
    Staging& staging_;
    std::string path_;
    std::string info_;
    std::map<std::string, Item> items_;
};

} // namespace rocm_ck::host::wheel
