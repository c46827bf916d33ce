#include "object/ptx.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace rocm_ck::host {
namespace {

using Token = std::string_view;

/// No size in sound code comes near this, and sums of such sizes cannot overflow.
constexpr std::uint64_t kMaxNumber = 0x7fffffff;
/// Compilers leave out the zeros at the end of an initialiser.
constexpr std::uint64_t kMaxOmittedZeros = 1024;

bool isDigit(char letter) { return letter >= '0' && letter <= '9'; }

bool isWordLetter(char letter) {
    return isDigit(letter) || (letter >= 'a' && letter <= 'z') ||
           (letter >= 'A' && letter <= 'Z') || letter == '_' || letter == '$' || letter == '%' ||
           letter == '.';
}

/// Words, strings and single marks, without white space and comments.
class Lexer {
public:
    explicit Lexer(Bytes text) : rest_(text) { advance(); }

    /// Empty at the end.
    Token peek() const { return next_; }

    Token take() {
        if (next_.empty())
            throw Malformed("its PTX is cut short");
        const Token taken = next_;
        advance();
        return taken;
    }

    bool accept(Token wanted) { return next_ == wanted && !take().empty(); }

    void expect(Token wanted) {
        if (const Token found = take(); found != wanted)
            throw Malformed("its PTX has '", found.substr(0, 40), "' where '", wanted, "' belongs");
    }

    std::uint64_t number() {
        const Token text = take();
        const bool is_hex = text.starts_with("0x");
        const auto value =
            parseInteger<std::uint64_t>(text.substr(is_hex ? 2 : 0), is_hex ? 16 : 10);
        if (!value || *value > kMaxNumber)
            throw Malformed("its PTX has '", text.substr(0, 40), "' where a size belongs");
        return *value;
    }

private:
    std::size_t endOf(std::string_view closing, std::size_t from) const {
        const std::size_t at = rest_.find(closing, from);
        return at == Bytes::npos ? rest_.size() : at + closing.size();
    }

    void advance() {
        for (;;) {
            rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
            if (!rest_.starts_with("//") && !rest_.starts_with("/*"))
                break;
            rest_.remove_prefix(endOf(rest_[1] == '/' ? "\n" : "*/", 2));
        }
        auto size =
            static_cast<std::size_t>(std::ranges::find_if_not(rest_, isWordLetter) - rest_.begin());
        if (size == 0)
            size = rest_.starts_with('"') ? endOf("\"", 1) : std::min<std::size_t>(rest_.size(), 1);
        next_ = rest_.substr(0, size);
        rest_.remove_prefix(size);
    }

    Bytes rest_;
    Token next_;
};

struct Variable {
    Token name;
    std::uint64_t size = 0;
    std::uint64_t alignment = 1;
    bool is_pointer = false;

    /// Places it behind `end`, and returns its offset.
    std::uint64_t placeBehind(std::uint64_t& end) const {
        const std::uint64_t offset = alignUp(end, alignment);
        end = offset + size;
        return offset;
    }
};

class PtxReader {
public:
    explicit PtxReader(Bytes text) : in_(text) {}

    ObjectContents read() {
        readHeading();
        while (!in_.peek().empty()) {
            const Token token = in_.take();
            if (token == ".entry")
                readEntry();
            else if (token == ".global" || token == ".const")
                readGlobal();
            else if (token == ".shared")
                readShared();
            else if (token == "{")
                forEachInBlock([](Token) {});
        }
        return std::move(contents_);
    }

private:
    void readHeading() {
        in_.expect(".version");
        const std::vector<std::string_view> version = split(in_.take(), '.');
        const auto major = parseInteger<std::uint8_t>(version.front());
        const auto minor = parseInteger<std::uint8_t>(version.back());
        in_.expect(".target");
        Token target = in_.take();
        if (target.ends_with('a') || target.ends_with('f'))
            target.remove_suffix(1);
        if (version.size() != 2 || !major || !minor || !target.starts_with("sm_") ||
            !parseInteger<std::uint8_t>(target.substr(3)))
            throw Malformed("its PTX names no version, or no target such as sm_90");
        contents_.target = target;
        // PTX 8.4 came with CUDA 12.4.
        contents_.version = (*major + 4) * kCudaMajor + *minor * kCudaMinor;
    }

    /// What follows a state space, such as `.align 8 .b8 name[16]`.
    Variable readVariable() {
        Variable variable;
        std::uint64_t lanes = 1;
        while (in_.peek().starts_with('.')) {
            const Token word = in_.take();
            if (word.ends_with(".align")) {
                const std::uint64_t alignment = in_.number();
                // After .ptr, it is about what the pointer points to.
                if (!variable.is_pointer && !word.starts_with(".ptr"))
                    variable.alignment = std::max<std::uint64_t>(alignment, 1);
            }
            const auto count = parseInteger<std::uint8_t>(word.substr(word.size() > 1 ? 2 : 1));
            if (word.starts_with(".ptr"))
                variable.is_pointer = true;
            else if (count)
                (word[1] == 'v' ? lanes : variable.size) = word[1] == 'v' ? *count : *count / 8;
        }
        variable.size *= lanes;
        variable.alignment = std::max(variable.alignment, variable.size);
        variable.name = in_.take();
        while (in_.accept("[")) {
            variable.size *= in_.peek() == "]" ? 0 : in_.number();
            variable.size = std::min(variable.size, kMaxNumber);
            in_.expect("]");
        }
        return variable;
    }

    void readShared() {
        const Variable variable = readVariable();
        shared_[variable.name] = variable;
    }

    void readGlobal() {
        const Variable variable = readVariable();
        if (!variable.name.starts_with(detail::kDescriptorPrefix) || !in_.accept("="))
            return;
        std::string bytes;
        in_.expect("{");
        do
            bytes += static_cast<char>(in_.number());
        while (in_.accept(","));
        in_.expect("}");
        if (bytes.size() > variable.size || variable.size - bytes.size() > kMaxOmittedZeros)
            throw Malformed("a descriptor of ", variable.size, " bytes has ", bytes.size(),
                            " values");
        bytes.resize(variable.size);
        contents_.descriptors.push_back(Descriptor::parse(bytes));
    }

    void readParameters(Function& function) {
        if (!in_.accept("(") || in_.accept(")"))
            return;
        std::uint64_t end = 0;
        do {
            in_.expect(".param");
            const Variable variable = readVariable();
            function.parameters.push_back(
                {variable.placeBehind(end), variable.size, variable.is_pointer});
        } while (in_.accept(","));
        in_.expect(")");
    }

    void readEntry() {
        Function function;
        function.symbol = in_.take();
        readParameters(function);
        for (Token token = in_.take(); token != "{"; token = in_.take()) {
            if (token == ";") // only declared
                return;
            if (token != ".maxntid" && token != ".reqntid")
                continue;
            function.max_workgroup_size = in_.number();
            while (in_.accept(","))
                function.max_workgroup_size *= in_.number();
        }
        std::set<Token> counted;
        forEachInBlock([&](Token token) {
            if (token == ".shared")
                readVariable().placeBehind(function.lds_bytes);
            else if (token == ".local")
                readVariable().placeBehind(function.scratch_bytes);
            else if (const auto used = shared_.find(token);
                     used != shared_.end() && used->second.size > 0 && counted.insert(token).second)
                used->second.placeBehind(function.lds_bytes);
        });
        contents_.functions.push_back(std::move(function));
    }

    /// Up to the brace that matches the one just taken.
    template <class Visit>
    void forEachInBlock(Visit visit) {
        for (std::size_t depth = 1; depth > 0;) {
            const Token token = in_.take();
            if (token == "{")
                ++depth;
            else if (token == "}")
                --depth;
            else
                visit(token);
        }
    }

    Lexer in_;
    ObjectContents contents_;
    std::map<Token, Variable> shared_; ///< declared outside any function
};

} // namespace

bool looksLikePtx(Bytes head) { return Lexer(head).peek() == ".version"; }

ObjectContents readPtx(Bytes text) {
    // The driver would stop there, and load less than was checked.
    if (const std::size_t end = text.find('\0'); end != Bytes::npos) {
        if (text.find_first_not_of('\0', end) != Bytes::npos)
            throw Malformed("its PTX holds a null character");
        text = text.substr(0, end);
    }
    return PtxReader(text).read();
}

} // namespace rocm_ck::host
