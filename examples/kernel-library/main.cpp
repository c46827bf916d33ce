// example-ramp            makes a ramp and checks it
// example-ramp TARGET     says whether the library can serve that target
#include "include/ramp.hpp"

#include <cstdio>

int main(int argc, char** argv) try {
    if (argc > 1) {
        const std::string why_not = ramp::whyNot(argv[1]);
        std::puts(why_not.empty() ? "available" : why_not.c_str());
        return why_not.empty() ? 0 : 1;
    }
    const std::vector<float> values = ramp::make(3, 0.5F, 1000);
    bool right = values.size() == 1000;
    for (std::size_t i = 0; i < values.size(); ++i)
        right = right && values[i] == 3 + 0.5F * static_cast<float>(i);
    std::printf("a ramp of %zu values: %s\n", values.size(), right ? "verified" : "FAILED");
    return right ? 0 : 1;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
