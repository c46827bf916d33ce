// The devices that one target ID may stand for.
#pragma once

#include "base/target_id.hpp"

#include <vector>

namespace rocm_ck::host {

/// `id` with the features that it leaves open set in every way.
inline std::vector<TargetId> everySettingOf(const TargetId& id) {
    std::vector<TargetId> settings{id};
    for (const char* feature : {"sramecc", "xnack"}) {
        if (id.features.contains(feature))
            continue;
        for (std::size_t i = settings.size(); i-- > 0;) {
            TargetId on = settings[i];
            on.features[feature] = true;
            settings[i].features[feature] = false;
            settings.push_back(std::move(on));
        }
    }
    return settings;
}

} // namespace rocm_ck::host
