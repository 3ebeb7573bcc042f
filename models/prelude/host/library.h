// Strings, streams, mathematics and memory, for host code that is run on known values.
// A function with no body is defined in Python.

#define EOK 0
#define assert(condition) ((condition) ? void() : __assertion_fails())
#define stdout nullptr
#define stderr nullptr
using errno_t = int;
using float_t = float;
using double_t = double;
using char_t = char;
void __assertion_fails();

void* memcpy(void* to, const void* from, size_t count);
void* memset(void* to, int byte, size_t count);
errno_t memcpy_s(void* to, size_t room, const void* from, size_t count);
errno_t memset_s(void* to, size_t room, int byte, size_t count);
size_t strlen(const char* text);
int strcmp(const char* a, const char* b);
int strncmp(const char* a, const char* b, size_t count);
int strcasecmp(const char* a, const char* b);
int atoi(const char* text);
long strtol(const char* text, char** end, int base);
inline long strtoll(const char* text, char** end, int base) { return strtol(text, end, base); }
int errno;
long atol(const char* text);
inline size_t strnlen(const char* text, size_t most) { return std::min(strlen(text), most); }
int tolower(int character);
int toupper(int character);
inline int printf(...) { return 0; }
inline int fprintf(...) { return 0; }
using pthread_t = uint64_t;
inline pthread_t pthread_self() { return 1; }
inline const char* getenv(const char*) { return nullptr; }

// `<math.h>` has these for `double` alone, and `std` adds those for `float`.
#define __ASCENDLINT_UNARY(name) double name(double); float name##f(float); \
    namespace std { float name(float); double name(double); using ::name##f; \
        template <class T, class = enable_if_t<is_integral_v<T>>> double name(T x) { return ::name(double(x)); } }
#define __ASCENDLINT_BINARY(name) double name(double, double); float name##f(float, float); \
    namespace std { template <class A, class B> auto name(A a, B b) \
        { if constexpr (is_same_v<A, float> && is_same_v<B, float>) return ::name##f(a, b); else return ::name(double(a), double(b)); } }
__ASCENDLINT_UNARY(ceil) __ASCENDLINT_UNARY(floor) __ASCENDLINT_UNARY(round) __ASCENDLINT_UNARY(trunc)
__ASCENDLINT_UNARY(rint) __ASCENDLINT_UNARY(nearbyint) __ASCENDLINT_UNARY(fabs) __ASCENDLINT_UNARY(sqrt)
__ASCENDLINT_UNARY(exp) __ASCENDLINT_UNARY(exp2) __ASCENDLINT_UNARY(log) __ASCENDLINT_UNARY(log2)
__ASCENDLINT_UNARY(log10) __ASCENDLINT_UNARY(sin) __ASCENDLINT_UNARY(cos) __ASCENDLINT_UNARY(tanh)
__ASCENDLINT_BINARY(pow) __ASCENDLINT_BINARY(fmod) __ASCENDLINT_BINARY(fmax) __ASCENDLINT_BINARY(fmin)
inline long lround(double x) { return round(x); }
inline long llround(double x) { return round(x); }
inline bool isnan(double x) { return x != x; }
inline bool isinf(double x) { return x == INFINITY || x == -INFINITY; }
inline bool isfinite(double x) { return !isnan(x) && !isinf(x); }
inline long labs(long x) { return x < 0 ? -x : x; }
inline long llabs(long x) { return labs(x); }
using std::abs;
template <class A, class B, class R> bool __builtin_mul_overflow(A a, B b, R* result) { return (*result = R(__int128(a) * b)) != __int128(a) * b; }
template <class A, class B, class R> bool __builtin_add_overflow(A a, B b, R* result) { return (*result = R(__int128(a) + b)) != __int128(a) + b; }
#include "../limit_macros.h"
#undef NAN
#define NAN __builtin_nanf("")

namespace std {

using ::memcpy, ::memset, ::strlen, ::strcmp, ::strncmp, ::atoi, ::atol, ::strtol, ::strtoll, ::tolower, ::toupper, ::printf, ::fprintf, ::getenv;
using ::lround, ::llround, ::isnan, ::isinf, ::isfinite, ::labs, ::llabs, ::float_t, ::double_t;
template <class A, class B> auto gcd(A first, B second)
{
    common_type_t<A, B> a = abs(first), b = abs(second);
    while (b != 0) { a %= b; swap(a, b); }
    return a;
}
template <class T> T __gcd(T a, T b) { return gcd(a, b); }
template <class A, class B> common_type_t<A, B> lcm(A a, B b) { return a && b ? abs(a) / gcd(a, b) * abs(b) : 0; }

// A place in a string, which is both an iterator and the character that it gives.
struct __character {
    string* whole;
    size_t index;
    void __set(char character);
    operator char() const { return (*whole)[index]; }
    void operator=(char character) { __set(character); }
    __character operator*() const { return *this; }
    __character& operator++() { ++index; return *this; }
    bool operator==(const __character& other) const { return index == other.index; }
    bool operator!=(const __character& other) const { return index != other.index; }
};

struct string {
    const char* __text = "";
    static constexpr size_t npos = SIZE_MAX;
    using size_type = size_t;
    string() {}
    string(const char* text) : __text(text) {}
    string(const char* text, size_t count) : __text(string(text).substr(0, count).__text) {}
    string(size_t count, char character) { while (count--) *this += character; }
    string& operator=(char character) { return *this = string(1, character); }
    __character begin() const { return {this, 0}; }
    __character end() const { return {this, size()}; }
    const char* c_str() const { return __text; }
    const char* data() const { return __text; }
    const char* GetString() const { return __text; }
    size_t size() const;
    bool __is_set() const;  // It is not empty, though its text may be unknown.
    size_t length() const { return size(); }
    bool empty() const { return size() == 0; }
    void clear() { __text = ""; }
    void reserve(size_t) {}
    // A character is a copy, so that a write to it is not understood and never silently lost.
    char operator[](size_t index) const { return __text[index]; }
    char at(size_t index) const { return __text[index]; }
    char front() const { return __text[0]; }
    char back() const { return __text[size() - 1]; }
    string substr(size_t start = 0, size_t count = npos) const;
    template <class T> size_t find(const T& part, size_t start = 0) const;
    template <class T> int compare(const T& other) const;
    template <class T> string& operator+=(const T& more);
    template <class T> string& append(const T& more) { return *this += more; }
    void push_back(char character) { *this += character; }
    void pop_back() { *this = substr(0, size() - 1); }
    template <class T> string operator+(const T& more) const;
    template <class T> bool operator==(const T& other) const { return compare(other) == 0; }
    template <class T> bool operator!=(const T& other) const { return compare(other) != 0; }
    template <class T> bool operator<(const T& other) const { return compare(other) < 0; }
};
using string_view = string;
inline string operator+(const char* first, const string& second) { return string(first) + second; }
inline string operator+(char first, const string& second) { return string(1, first) + second; }
inline bool operator==(const char* first, const string& second) { return second == first; }
inline bool operator!=(const char* first, const string& second) { return second != first; }
template <class T> string to_string(const T& number);
inline long stol(const string& text) { return strtol(text.c_str(), nullptr, 10); }
inline int stoi(const string& text) { return int(stol(text)); }
inline long stoll(const string& text) { return stol(text); }
inline unsigned long stoul(const string& text) { return stol(text); }
inline unsigned long stoull(const string& text) { return stol(text); }

struct __radix { int base; };
constexpr __radix hex{16}, dec{10};
struct __capitals {};
constexpr __capitals uppercase{};
struct ostream {
    const char* __text = "";
    int __base = 10;
    bool __is_upper = false;
    ostream& operator<<(const __radix& radix) { __base = radix.base; return *this; }
    ostream& operator<<(const __capitals&) { __is_upper = true; return *this; }
    template <class T> ostream& operator<<(const T& value);
    string str() const { return __text; }
    void str(const string& text) { __text = text.__text; }
    void clear() {}
};
using ostringstream = ostream;
using stringstream = ostream;
ostream cout, cerr;
constexpr const char* endl = "\n";
struct __manipulator {};
constexpr __manipulator fixed{}, left{}, right{}, boolalpha{}, flush{};
inline __manipulator setw(int) { return {}; }
inline __manipulator setprecision(int) { return {}; }
inline __manipulator setfill(char) { return {}; }

} // namespace std

// The SDK's headers make these global.
using std::map, std::pair, std::set, std::string, std::to_string, std::tuple, std::unordered_map, std::vector;
using std::make_pair, std::make_shared, std::make_unique, std::shared_ptr, std::unique_ptr, std::min, std::max;

// The JSON that `TilingParse` is given has keys only for kernels of the older TBE language.
namespace nlohmann {
struct json {
    template <class T> static json parse(const T&) { return {}; }
    template <class K> json operator[](const K&) const { return {}; }
    template <class K> bool contains(const K&) const { return false; }
    bool empty() const { return true; }
    bool is_null() const { return true; }
};
}
