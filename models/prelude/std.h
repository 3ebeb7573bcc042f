// The parts of the C and C++ libraries, and of AscendC::Std, that kernels use.
// Traits lean on built-ins and avoid recursion, as each instantiation costs evaluation time.
#pragma once

using int8_t = signed char;
using uint8_t = unsigned char;
using int16_t = short;
using uint16_t = unsigned short;
using int32_t = int;
using uint32_t = unsigned int;
using int64_t = long;
using uint64_t = unsigned long;
using size_t = unsigned long;
using ptrdiff_t = long;
using intptr_t = long;
using uintptr_t = unsigned long;
using intmax_t = long;
using uintmax_t = unsigned long;
using ssize_t = long;
using u_int8_t = uint8_t; using u_int16_t = uint16_t; using u_int32_t = uint32_t; using u_int64_t = uint64_t;
using uint = unsigned int;
using ushort = unsigned short;
using ulong = unsigned long;

#define INT8_MAX 127
#define INT8_MIN (-INT8_MAX - 1)
#define UINT8_MAX 255
#define INT8_C(n) n
#define UINT8_C(n) n
#define INT16_MAX 32767
#define INT16_MIN (-INT16_MAX - 1)
#define UINT16_MAX 65535
#define INT16_C(n) n
#define UINT16_C(n) n
#define INT32_MAX 2147483647
#define INT32_MIN (-INT32_MAX - 1)
#define UINT32_MAX 4294967295U
#define INT32_C(n) n
#define UINT32_C(n) n##U
#define INT64_MAX 9223372036854775807L
#define INT64_MIN (-INT64_MAX - 1)
#define UINT64_MAX 18446744073709551615UL
#define INT64_C(n) n##L
#define UINT64_C(n) n##UL
#define SIZE_MAX UINT64_MAX
#define __INT_MAX__ INT32_MAX
#define __INT32_MAX__ INT32_MAX
#define __INT64_MAX__ INT64_MAX
#define __FLT_MAX__ 3.40282346638528860e+38F
#define __FLT_MIN__ 1.17549435082228751e-38F
#define __FLT_EPSILON__ 1.1920928955078125e-7F
#define __DBL_MAX__ 1.7976931348623157e+308
#define __DBL_MIN__ 2.2250738585072014e-308
#define __DBL_EPSILON__ 2.220446049250313e-16
#define INFINITY 1e999F
#define NAN (INFINITY - INFINITY)
#define NULL nullptr
#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#define __func__ ""
#define __FUNCTION__ ""
#define __PRETTY_FUNCTION__ ""

#include "limit_constants.h"

namespace std {

using ::int8_t, ::uint8_t, ::int16_t, ::uint16_t, ::int32_t, ::uint32_t, ::int64_t, ::uint64_t;
using ::size_t, ::ptrdiff_t, ::intptr_t, ::uintptr_t, ::intmax_t, ::uintmax_t;
using nullptr_t = decltype(nullptr);

template <class T, T V> struct integral_constant {
    static constexpr T value = V;
    using value_type = T;
    using type = integral_constant;
    constexpr operator T() const { return V; }
    constexpr T operator()() const { return V; }
};
template <bool V> using bool_constant = integral_constant<bool, V>;
using true_type = bool_constant<true>;
using false_type = bool_constant<false>;

template <class...> using void_t = void;
template <class T> struct type_identity { using type = T; };
template <class T> using type_identity_t = typename type_identity<T>::type;
template <bool C, class T = void> struct enable_if {};
template <class T> struct enable_if<true, T> { using type = T; };
template <bool C, class T = void> using enable_if_t = typename enable_if<C, T>::type;
template <bool C, class Yes, class No> struct conditional { using type = Yes; };
template <class Yes, class No> struct conditional<false, Yes, No> { using type = No; };
template <bool C, class Yes, class No> using conditional_t = typename conditional<C, Yes, No>::type;

// Changing a type. `volatile` is not tracked.

template <class T> struct remove_const { using type = T; };
template <class T> struct remove_const<const T> { using type = T; };
template <class T> using remove_const_t = typename remove_const<T>::type;
template <class T> struct remove_cv { using type = T; };
template <class T> struct remove_cv<const T> { using type = T; };
template <class T> using remove_cv_t = typename remove_cv<T>::type;
template <class T> struct remove_volatile { using type = T; };
template <class T> using remove_volatile_t = typename remove_volatile<T>::type;
template <class T> struct remove_reference { using type = T; };
template <class T> struct remove_reference<T&> { using type = T; };
template <class T> struct remove_reference<T&&> { using type = T; };
template <class T> using remove_reference_t = typename remove_reference<T>::type;
template <class T> struct remove_cvref { using type = remove_cv_t<remove_reference_t<T>>; };
template <class T> using remove_cvref_t = typename remove_cvref<T>::type;
template <class T> struct remove_pointer { using type = T; };
template <class T> struct remove_pointer<T*> { using type = T; };
template <class T> struct remove_pointer<T* const> { using type = T; };
template <class T> using remove_pointer_t = typename remove_pointer<T>::type;
template <class T> struct remove_extent { using type = T; };
template <class T, size_t N> struct remove_extent<T[N]> { using type = T; };
template <class T> using remove_extent_t = typename remove_extent<T>::type;
template <class T> struct add_const { using type = const T; };
template <class T> using add_const_t = typename add_const<T>::type;
template <class T> struct add_cv { using type = const T; };
template <class T> using add_cv_t = typename add_cv<T>::type;
template <class T> struct add_volatile { using type = T; };
template <class T> using add_volatile_t = typename add_volatile<T>::type;
template <class T> struct add_pointer { using type = remove_reference_t<T>*; };
template <class T> using add_pointer_t = typename add_pointer<T>::type;
template <class T> struct add_lvalue_reference { using type = T&; };
template <> struct add_lvalue_reference<void> { using type = void; };
template <class T> using add_lvalue_reference_t = typename add_lvalue_reference<T>::type;
template <class T> struct add_rvalue_reference { using type = T&&; };
template <> struct add_rvalue_reference<void> { using type = void; };
template <class T> using add_rvalue_reference_t = typename add_rvalue_reference<T>::type;
template <class T> struct decay { using type = remove_cvref_t<T>; };
template <class T, size_t N> struct decay<T[N]> { using type = T*; };
template <class T, size_t N> struct decay<T (&)[N]> { using type = T*; };
template <class T> using decay_t = typename decay<T>::type;
template <class T> struct underlying_type { using type = __underlying_type(T); };
template <class T> using underlying_type_t = typename underlying_type<T>::type;
template <size_t Bytes, class T1, class T2, class T4, class T8>
using __sized = conditional_t<(Bytes <= 2), conditional_t<Bytes == 1, T1, T2>, conditional_t<Bytes == 4, T4, T8>>;
template <class T> struct make_signed { using type = __sized<sizeof(T), int8_t, int16_t, int32_t, int64_t>; };
template <class T> using make_signed_t = typename make_signed<T>::type;
template <class T> struct make_unsigned { using type = __sized<sizeof(T), uint8_t, uint16_t, uint32_t, uint64_t>; };
template <class T> using make_unsigned_t = typename make_unsigned<T>::type;

template <class T> T&& declval();
template <class T> constexpr remove_reference_t<T>&& move(T&& value) { return static_cast<remove_reference_t<T>&&>(value); }
template <class T> constexpr T&& forward(remove_reference_t<T>& value) { return static_cast<T&&>(value); }
template <class T> constexpr T&& forward(remove_reference_t<T>&& value) { return static_cast<T&&>(value); }

template <class... Ts> struct common_type {};
template <class T> struct common_type<T> { using type = decay_t<T>; };
template <class A, class B> struct __mixed { using type = decltype(declval<A>() + declval<B>()); };
template <class A> struct __mixed<A, A> { using type = A; };
template <class A, class B, class... Rest> struct common_type<A, B, Rest...>
    : common_type<typename __mixed<decay_t<A>, decay_t<B>>::type, Rest...> {};
template <class... Ts> using common_type_t = typename common_type<Ts...>::type;
template <class F, class... Args> struct invoke_result { using type = decltype(declval<F>()(declval<Args>()...)); };
template <class F, class... Args> using invoke_result_t = typename invoke_result<F, Args...>::type;

// Asking about a type.

template <class A, class B> constexpr bool is_same_v = __is_same(A, B);
template <class A, class B> struct is_same : bool_constant<__is_same(A, B)> {};
template <class A, class B> constexpr bool is_base_of_v = __is_base_of(A, B);
template <class A, class B> struct is_base_of : bool_constant<is_base_of_v<A, B>> {};
template <class A, class B> constexpr bool is_convertible_v = __is_convertible(A, B);
template <class A, class B> struct is_convertible : bool_constant<is_convertible_v<A, B>> {};
template <class T> constexpr bool is_class_v = __is_class(T);
template <class T> struct is_class : bool_constant<is_class_v<T>> {};
template <class T> constexpr bool is_enum_v = __is_enum(T);
template <class T> struct is_enum : bool_constant<is_enum_v<T>> {};
template <class T> constexpr bool is_union_v = __is_union(T);
template <class T> struct is_union : bool_constant<is_union_v<T>> {};
template <class T> constexpr bool is_empty_v = __is_empty(T);
template <class T> struct is_empty : bool_constant<is_empty_v<T>> {};
template <class T, class... Choices> constexpr bool __among = (__is_same(const T, const Choices) || ...);
template <class T> constexpr bool is_void_v = __is_same(const T, const void);
template <class T> struct is_void : bool_constant<is_void_v<T>> {};
template <class T> constexpr bool is_null_pointer_v = __among<T, nullptr_t>;
template <class T> struct is_null_pointer : bool_constant<is_null_pointer_v<T>> {};
template <class T> constexpr bool is_floating_point_v = __among<T, float, double>;
template <class T> struct is_floating_point : bool_constant<is_floating_point_v<T>> {};
template <class T> constexpr bool is_unsigned_v = __among<T, bool, uint8_t, uint16_t, uint32_t, uint64_t>;
template <class T> struct is_unsigned : bool_constant<is_unsigned_v<T>> {};
template <class T> constexpr bool is_signed_v = __among<T, int8_t, int16_t, int32_t, int64_t, float, double>;
template <class T> struct is_signed : bool_constant<is_signed_v<T>> {};
template <class T> constexpr bool is_integral_v = is_unsigned_v<T> || __among<T, char, int8_t, int16_t, int32_t, int64_t>;
template <class T> struct is_integral : bool_constant<is_integral_v<T>> {};
template <class T> constexpr bool is_arithmetic_v = is_integral_v<T> || is_floating_point_v<T>;
template <class T> struct is_arithmetic : bool_constant<is_arithmetic_v<T>> {};
template <class T> constexpr bool is_fundamental_v = is_arithmetic_v<T> || is_void_v<T>;
template <class T> struct is_fundamental : bool_constant<is_fundamental_v<T>> {};
template <class T> constexpr bool is_const_v = false;
template <class T> constexpr bool is_const_v<const T> = true;
template <class T> struct is_const : bool_constant<is_const_v<T>> {};
template <class T> constexpr bool is_volatile_v = false;
template <class T> struct is_volatile : bool_constant<is_volatile_v<T>> {};
template <class T> constexpr bool is_pointer_v = false;
template <class T> constexpr bool is_pointer_v<T*> = true;
template <class T> constexpr bool is_pointer_v<T* const> = true;
template <class T> struct is_pointer : bool_constant<is_pointer_v<T>> {};
template <class T> constexpr bool is_lvalue_reference_v = false;
template <class T> constexpr bool is_lvalue_reference_v<T&> = true;
template <class T> struct is_lvalue_reference : bool_constant<is_lvalue_reference_v<T>> {};
template <class T> constexpr bool is_rvalue_reference_v = false;
template <class T> constexpr bool is_rvalue_reference_v<T&&> = true;
template <class T> struct is_rvalue_reference : bool_constant<is_rvalue_reference_v<T>> {};
template <class T> constexpr bool is_reference_v = false;
template <class T> constexpr bool is_reference_v<T&> = true;
template <class T> constexpr bool is_reference_v<T&&> = true;
template <class T> struct is_reference : bool_constant<is_reference_v<T>> {};
template <class T> constexpr bool is_array_v = false;
template <class T, size_t N> constexpr bool is_array_v<T[N]> = true;
template <class T> struct is_array : bool_constant<is_array_v<T>> {};
template <class T> constexpr bool is_function_v = !is_const_v<const T> && !is_reference_v<T>;
template <class T> struct is_function : bool_constant<is_function_v<T>> {};
template <class T> constexpr bool is_scalar_v = is_arithmetic_v<T> || is_pointer_v<T> || __is_enum(T);
template <class T> struct is_scalar : bool_constant<is_scalar_v<T>> {};
// A pointer to a member function is not told apart from a pointer to a function.
template <class T> constexpr bool is_member_function_pointer_v = is_same_v<remove_pointer_t<T>, void()>;
template <class T> struct is_member_function_pointer : bool_constant<is_member_function_pointer_v<T>> {};
template <class T> constexpr bool is_final_v = false;
template <class T> struct is_final : bool_constant<is_final_v<T>> {};
template <class Void, class F, class... Args> constexpr bool __invocable = false;
template <class F, class... Args>
constexpr bool __invocable<void_t<decltype(declval<F>()(declval<Args>()...))>, F, Args...> = true;
template <class F, class... Args> constexpr bool is_invocable_v = __invocable<void, F, Args...>;
template <class F, class... Args> struct is_invocable : bool_constant<is_invocable_v<F, Args...>> {};
template <class T> constexpr bool negation_v = !T::value;
template <class T> struct negation : bool_constant<negation_v<T>> {};
template <class... Ts> constexpr bool conjunction_v = (Ts::value && ...);
template <class... Ts> struct conjunction : bool_constant<conjunction_v<Ts...>> {};
template <class... Ts> constexpr bool disjunction_v = (Ts::value || ...);
template <class... Ts> struct disjunction : bool_constant<disjunction_v<Ts...>> {};

template <class T, T... Is> struct integer_sequence {
    using value_type = T;
    static constexpr size_t size() { return sizeof...(Is); }
};
template <size_t... Is> using index_sequence = integer_sequence<size_t, Is...>;
template <class T, T N> using make_integer_sequence = __make_integer_seq<integer_sequence, T, N>;
template <size_t N> using make_index_sequence = __make_integer_seq<integer_sequence, size_t, N>;
template <class... Ts> using index_sequence_for = make_index_sequence<sizeof...(Ts)>;

// Tuples. An empty class, such as an integral constant, is stored like any other.

template <class... Ts> struct tuple;
template <> struct tuple<> {};
template <class Head, class... Tail> struct tuple<Head, Tail...> {
    Head head;
    tuple<Tail...> tail;
    constexpr tuple() : head(), tail() {}
    constexpr tuple(const Head& first, const Tail&... rest) : head(first), tail(rest...) {}
    template <class First, class... Rest, enable_if_t<sizeof...(Rest) == sizeof...(Tail) && !__is_same(tuple<First, Rest...>, tuple), int> = 0>
    constexpr tuple(const tuple<First, Rest...>& other) : head(other.head), tail(other.tail) {}
    template <class First, class... Rest> constexpr tuple& operator=(const tuple<First, Rest...>& other)
    {
        head = other.head;
        tail = other.tail;
        return *this;
    }
    template <class A, class B> constexpr tuple& operator=(const pair<A, B>& other)
    {
        head = other.first;
        tail.head = other.second;
        return *this;
    }
};
template <class... Ts> tuple(Ts...) -> tuple<Ts...>;

template <class A, class B> struct pair {
    A first;
    B second;
    using first_type = A;
    using second_type = B;
    constexpr pair() : first(), second() {}
    constexpr pair(const A& a, const B& b) : first(a), second(b) {}
    template <class C, class D> constexpr pair(const pair<C, D>& other) : first(other.first), second(other.second) {}
};
template <class A, class B> constexpr pair<A, B> make_pair(A a, B b) { return pair<A, B>(a, b); }

// For host code, from whose vectors a launch may take its element type. To a tiling function's
// reader a vector must stay unknown.
#if !defined(__ASCENDLINT_IS_3510) && !defined(__ASCENDLINT_HOST)
template <class T> struct vector {
    using value_type = T;
    template <class... Ts> vector(const Ts&...) {}
};
#endif
template <class T, size_t N> struct array {
    T items[N];
    using value_type = T;
    constexpr T& operator[](size_t i) { return items[i]; }
    constexpr const T& operator[](size_t i) const { return items[i]; }
    constexpr T& at(size_t i) { return items[i]; }
    constexpr const T& at(size_t i) const { return items[i]; }
    constexpr const T& front() const { return items[0]; }
    constexpr const T& back() const { return items[N - 1]; }
    constexpr T* data() { return items; }
    constexpr const T* data() const { return items; }
    constexpr T* begin() { return items; }
    constexpr const T* begin() const { return items; }
    constexpr T* end() { return items + N; }
    constexpr const T* end() const { return items + N; }
    constexpr size_t size() const { return N; }
    constexpr bool empty() const { return N == 0; }
    constexpr void fill(const T& value) { for (size_t i = 0; i < N; ++i) items[i] = value; }
};

template <class T> struct tuple_size;
template <class... Ts> struct tuple_size<tuple<Ts...>> : integral_constant<size_t, sizeof...(Ts)> {};
template <class A, class B> struct tuple_size<pair<A, B>> : integral_constant<size_t, 2> {};
template <class T, size_t N> struct tuple_size<array<T, N>> : integral_constant<size_t, N> {};
template <class T> struct tuple_size<const T> : tuple_size<T> {};
template <class T> constexpr size_t tuple_size_v = tuple_size<T>::value;

template <size_t I, class T> struct tuple_element;
template <class Head, class... Tail> struct tuple_element<0, tuple<Head, Tail...>> { using type = Head; };
template <size_t I, class Head, class... Tail> struct tuple_element<I, tuple<Head, Tail...>> {
    using type = typename tuple_element<I - 1, tuple<Tail...>>::type;
};
template <size_t I, class A, class B> struct tuple_element<I, pair<A, B>> { using type = conditional_t<I == 0, A, B>; };
template <size_t I, class T, size_t N> struct tuple_element<I, array<T, N>> { using type = T; };
template <size_t I, class T> struct tuple_element<I, const T> { using type = const typename tuple_element<I, T>::type; };
template <size_t I, class T> using tuple_element_t = typename tuple_element<I, T>::type;

template <size_t I, class... Ts> constexpr auto& get(tuple<Ts...>& t)
{
    if constexpr (I == 0) return t.head;
    else if constexpr (I == 1) return t.tail.head;
    else if constexpr (I == 2) return t.tail.tail.head;
    else if constexpr (I == 3) return t.tail.tail.tail.head;
    else return get<I - 4>(t.tail.tail.tail.tail);
}
template <size_t I, class A, class B> constexpr auto& get(pair<A, B>& p)
{
    if constexpr (I == 0) return p.first;
    else return p.second;
}
template <size_t I, class T, size_t N> constexpr T& get(array<T, N>& a) { return a.items[I]; }
template <size_t I, class... Ts> constexpr auto& get(const tuple<Ts...>& t)
{
    if constexpr (I == 0) return t.head;
    else if constexpr (I == 1) return t.tail.head;
    else if constexpr (I == 2) return t.tail.tail.head;
    else if constexpr (I == 3) return t.tail.tail.tail.head;
    else return get<I - 4>(t.tail.tail.tail.tail);
}
template <size_t I, class A, class B> constexpr auto& get(const pair<A, B>& p)
{
    if constexpr (I == 0) return p.first;
    else return p.second;
}
template <size_t I, class T, size_t N> constexpr const T& get(const array<T, N>& a) { return a.items[I]; }

template <class... Ts> constexpr tuple<Ts...> make_tuple(Ts... values) { return tuple<Ts...>(values...); }
template <class... Ts> constexpr tuple<Ts&...> tie(Ts&... values) { return tuple<Ts&...>(values...); }
template <class... Ts> constexpr auto forward_as_tuple(Ts&&... values) { return tuple<Ts&...>(values...); }

struct ignore_t {
    constexpr ignore_t() {}
    template <class T, class... Ts> constexpr ignore_t(const T&, const Ts&...) {}
    template <class T> constexpr const ignore_t& operator=(const T&) const { return *this; }
};
constexpr ignore_t ignore{};

template <class... As, class... Bs, size_t... Is, size_t... Js>
constexpr auto __join(const tuple<As...>& a, const tuple<Bs...>& b, index_sequence<Is...>, index_sequence<Js...>)
{
    return tuple<As..., Bs...>(get<Is>(a)..., get<Js>(b)...);
}
constexpr tuple<> tuple_cat() { return {}; }
template <class... As> constexpr tuple<As...> tuple_cat(const tuple<As...>& a) { return a; }
template <class... As, class... Bs, class... Rest>
constexpr auto tuple_cat(const tuple<As...>& a, const tuple<Bs...>& b, const Rest&... rest)
{
    return tuple_cat(__join(a, b, index_sequence_for<As...>{}, index_sequence_for<Bs...>{}), rest...);
}
template <class F, class T, size_t... Is> constexpr auto __apply(F& f, T& t, index_sequence<Is...>) { return f(get<Is>(t)...); }
template <class F, class T> constexpr auto apply(F&& f, T&& t)
{
    return __apply(f, t, make_index_sequence<tuple_size_v<remove_cvref_t<T>>>{});
}

// Numbers.

template <class T> constexpr T min(T a, T b) { return b < a ? b : a; }
template <class T> constexpr T max(T a, T b) { return a < b ? b : a; }
template <class T> constexpr T clamp(T x, T low, T high) { return x < low ? low : high < x ? high : x; }
template <class T> constexpr T abs(T x) { return x < 0 ? -x : x; }
template <class T> constexpr void swap(T& a, T& b)
{
    T kept = a;
    a = b;
    b = kept;
}
template <class T, size_t N> constexpr size_t size(const T (&)[N]) { return N; }

template <class T> struct numeric_limits {
    static constexpr bool is_specialized = is_integral_v<T>;
    static constexpr bool is_integer = is_integral_v<T>;
    static constexpr bool is_signed = is_signed_v<T>;
    static constexpr bool has_infinity = false;
    static constexpr int digits = __is_same(T, bool) ? 1 : sizeof(T) * 8 - is_signed;
    // `limits_of_this_type` is declared nowhere, so that a use of its value is a gap.
    static constexpr T max() { return is_integer ? T(UINT64_MAX >> (64 - digits)) : limits_of_this_type; }
    static constexpr T min() { return is_signed ? T(-max() - 1) : epsilon(); }
    static constexpr T lowest() { return min(); }
    static constexpr T epsilon() { return is_integer ? T() : limits_of_this_type; }
    static constexpr T infinity() { return epsilon(); }
};
template <class T> struct numeric_limits<const T> : numeric_limits<T> {};
#define __ASCENDLINT_REAL_LIMITS(T, DIGITS, MOST, LEAST, STEP) \
    template <> struct numeric_limits<T> { \
        static constexpr bool is_specialized = true, is_integer = false, is_signed = true, has_infinity = true; \
        static constexpr int digits = DIGITS; \
        static constexpr T max() { return MOST; } \
        static constexpr T min() { return LEAST; } \
        static constexpr T lowest() { return -MOST; } \
        static constexpr T epsilon() { return STEP; } \
        static constexpr T infinity() { return INFINITY; } \
        static constexpr T quiet_NaN() { return NAN; } \
    };
__ASCENDLINT_REAL_LIMITS(half, 11, 65504.0f, 6.103515625e-5f, 0.0009765625f)
__ASCENDLINT_REAL_LIMITS(bfloat16_t, 8, 3.38953139e38f, __FLT_MIN__, 0.0078125f)
__ASCENDLINT_REAL_LIMITS(float, 24, __FLT_MAX__, __FLT_MIN__, __FLT_EPSILON__)
__ASCENDLINT_REAL_LIMITS(double, 53, __DBL_MAX__, __DBL_MIN__, __DBL_EPSILON__)
#undef __ASCENDLINT_REAL_LIMITS

} // namespace std

namespace AscendC {
namespace Std {

// What is declared here hides its namesake in `std`.
using namespace ::std;

template <size_t V> using Int = integral_constant<size_t, V>;
template <class A, class B> using IsSame = bool_constant<__is_same(A, B)>;
template <class T, T... Is> using IntegerSequence = integer_sequence<T, Is...>;
template <class T, T N> using MakeIntegerSequence = make_integer_sequence<T, N>;
template <class...> constexpr bool always_false_v = false;

template <class T, class... Choices> constexpr bool is_one_of_v = (__is_same(T, Choices) || ...);
template <class T, class... Choices> struct is_one_of : bool_constant<is_one_of_v<T, Choices...>> {};
template <class T, T V, T... Choices> constexpr bool is_one_of_value_v = ((V == Choices) || ...);
template <class T, T V, T... Choices> struct is_one_of_value : bool_constant<is_one_of_value_v<T, V, Choices...>> {};
template <class T> constexpr bool is_floating_point_v = std::__among<T, half, float, double>;
template <class T> struct is_floating_point : bool_constant<is_floating_point_v<T>> {};
template <class T> constexpr bool is_integral_v = std::is_integral_v<T>;
template <class T, T V> constexpr bool is_integral_v<integral_constant<T, V>> = true;
template <class T> struct is_integral : bool_constant<is_integral_v<T>> {};
template <class T> constexpr bool is_tuple_v = false;
template <class... Ts> constexpr bool is_tuple_v<tuple<Ts...>> = true;
template <class... Ts> constexpr bool is_tuple_v<const tuple<Ts...>> = true;
template <class T> struct is_tuple : bool_constant<is_tuple_v<T>> {};
template <auto N, class T> constexpr bool __equals = false;
template <auto N, class T, T V> constexpr bool __equals<N, integral_constant<T, V>> = N == V;
template <auto N, class T> struct is_constant : bool_constant<__equals<N, remove_cvref_t<T>>> {};

template <class A, class B> constexpr auto min(A a, B b) { return a < b ? a : b; }
template <class A, class B> constexpr auto max(A a, B b) { return a > b ? a : b; }
template <class A, class B> constexpr auto divide(A a, B b) { return a / b; }
template <class A, class B> constexpr auto ceil_division(A a, B b) { return (a + b - 1) / b; }
template <class A, class B> constexpr auto ceil_align(A a, B b) { return (a + b - 1) / b * b; }

} // namespace Std

template <bool V> struct BoolInst {
    static constexpr bool value = V;
    using Type = BoolInst;
};
using TrueType = BoolInst<true>;
using FalseType = BoolInst<false>;
template <class A, class B> struct IsSameType : BoolInst<__is_same(A, B)> {};
template <bool C, class Yes, class No> struct Conditional { using type = Yes; };
template <class Yes, class No> struct Conditional<false, Yes, No> { using type = No; };
template <bool Outer, bool Inner, class A, class B, class C, class D> struct ConditionalMulti {
    using type = std::conditional_t<Outer, std::conditional_t<Inner, A, B>, std::conditional_t<Inner, C, D>>;
};
template <class... Ts> struct Tuple {};
template <class T, class... Choices> constexpr bool SupportType() { return (__is_same(T, Choices) || ...); }
template <auto V, auto... Choices> constexpr bool SupportEnum() { return ((V == Choices) || ...); }
template <class T, int... Sizes> constexpr bool SupportBytes() { return ((sizeof(T) == Sizes) || ...); }

} // namespace AscendC

// Arithmetic on two `Std::Int` constants gives another. It is found through their namespace.
namespace std {
template <size_t A, size_t B> constexpr integral_constant<size_t, A + B> operator+(integral_constant<size_t, A>, integral_constant<size_t, B>) { return {}; }
template <size_t A, size_t B> constexpr integral_constant<size_t, A - B> operator-(integral_constant<size_t, A>, integral_constant<size_t, B>) { return {}; }
template <size_t A, size_t B> constexpr integral_constant<size_t, A * B> operator*(integral_constant<size_t, A>, integral_constant<size_t, B>) { return {}; }
template <size_t A, size_t B> constexpr integral_constant<size_t, A / B> operator/(integral_constant<size_t, A>, integral_constant<size_t, B>) { return {}; }
template <size_t A, size_t B> constexpr integral_constant<size_t, A % B> operator%(integral_constant<size_t, A>, integral_constant<size_t, B>) { return {}; }
} // namespace std
