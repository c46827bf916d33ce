// Runs the three units. Unwinding shows that the tables behind the device code are still found.
#include <cstdio>
#include <initializer_list>

extern "C" int unit1();
extern "C" int unit2();
extern "C" int unit3();

int main() {
    int failures = 0;
    for (const auto unit : {unit1, unit2, unit3})
        try {
            if (const int error = unit(); error != 0)
                throw error;
        } catch (int) {
            ++failures;
        }
    try {
        throw "unwound";
    } catch (const char* text) {
        std::puts(text);
    }
    return failures;
}
