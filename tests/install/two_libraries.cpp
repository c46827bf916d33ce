// Uses two kernel libraries in turn. library.sh makes `slope` from a copy of `ramp`.
#include <cstdio>
#include <string>
#include <vector>

namespace ramp {
std::vector<float> make(float start, float step, int count);
std::string whyNot(const std::string& target);
} // namespace ramp

namespace slope {
std::vector<float> make(float start, float step, int count);
std::string whyNot(const std::string& target);
} // namespace slope

int main() {
    const float before = ramp::make(10, 1, 3).back();
    const float other = slope::make(10, 1, 3).back();
    std::printf("%g %g %g\n", before, other, ramp::make(10, 1, 3).back());
    for (const char* target : {"gfx942", "gfx1100"})
        std::printf("%s: ramp [%s] slope [%s]\n", target, ramp::whyNot(target).c_str(),
                    slope::whyNot(target).c_str());
}
