// The standard containers and algorithms, for host code that is run on known values.
// A function with no body is defined in Python. Iterators are pointers into `__items`.

namespace std {

struct nothrow_t {};
constexpr nothrow_t nothrow{};

#define __ASCENDLINT_FUNCTOR(name, result, symbol) template <class T = void> struct name { \
    using Value = conditional_t<is_void_v<T>, int, T>; \
    template <class A, class B> auto operator()(const A& a, const B& b) const \
    { \
        if constexpr (is_void_v<T>) return a symbol b; \
        else return result(Value(a) symbol Value(b)); \
    } \
};
__ASCENDLINT_FUNCTOR(less, bool, <)
__ASCENDLINT_FUNCTOR(greater, bool, >)
__ASCENDLINT_FUNCTOR(equal_to, bool, ==)
__ASCENDLINT_FUNCTOR(plus, Value, +)
__ASCENDLINT_FUNCTOR(multiplies, Value, *)
template <class T> struct hash {};
template <class T> struct allocator {};

template <class P> struct reverse_iterator {
    P after;
    reverse_iterator(P given) : after(given) {}
    auto& operator*() const { return *(after - 1); }
    P operator->() const { return after - 1; }
    P base() const { return after; }
    reverse_iterator& operator++() { --after; return *this; }
    reverse_iterator operator++(int) { return reverse_iterator(after--); }
    reverse_iterator operator+(long count) const { return reverse_iterator(after - count); }
    long operator-(const reverse_iterator& other) const { return other.after - after; }
    bool operator==(const reverse_iterator& other) const { return after == other.after; }
    bool operator!=(const reverse_iterator& other) const { return after != other.after; }
};

template <class T> struct __elements {
    T __items[];
    using value_type = T;
    using size_type = size_t;
    using iterator = T*;
    using const_iterator = const T*;
    size_t size() const;
    bool empty() const;
    void clear();
    void reserve(size_t) {}
    void shrink_to_fit() {}
    T* begin() const;
    T* end() const;
    T* cbegin() const { return begin(); }
    T* cend() const { return end(); }
    std::reverse_iterator<T*> rbegin() const { return end(); }
    std::reverse_iterator<T*> rend() const { return begin(); }
    std::reverse_iterator<T*> crbegin() const { return end(); }
    std::reverse_iterator<T*> crend() const { return begin(); }
};
template <class T> struct initializer_list : __elements<T> {};

template <class T, class Allocator = allocator<T>> struct vector : __elements<T> {
    vector() {}
    explicit vector(size_t count) { resize(count); }
    vector(size_t count, const T& value) { resize(count, value); }
    vector(initializer_list<T> given) { __take(given); }
    template <class P, class = enable_if_t<!is_arithmetic_v<P>>> vector(P first, P last) { assign(first, last); }
    void __take(const initializer_list<T>& given);
    T& operator[](size_t index) const;
    T& at(size_t index) const;
    T& front() const { return (*this)[0]; }
    T& back() const { return (*this)[this->size() - 1]; }
    T* data() const { return this->begin(); }
    void push_back(const T& value);
    template <class... A> T& emplace_back(A&&... given);
    void pop_back() { erase(this->end() - 1); }
    void resize(size_t count);
    void resize(size_t count, const T& value);
    void assign(size_t count, const T& value) { T kept = value; this->clear(); resize(count, kept); }
    void assign(initializer_list<T> given) { __take(given); }
    template <class P, class = enable_if_t<!is_arithmetic_v<P>>> void assign(P first, P last)
    {
        vector made;
        for (; first != last; ++first) made.push_back(*first);
        *this = made;
    }
    T* __insert(const T* before, const vector& more);
    T* insert(const T* before, const T& value) { return __insert(before, vector(1, value)); }
    T* insert(const T* before, size_t count, const T& value) { return __insert(before, vector(count, value)); }
    T* insert(const T* before, initializer_list<T> given) { return __insert(before, vector(given)); }
    template <class P, class = enable_if_t<!is_arithmetic_v<P>>> T* insert(const T* before, P first, P last)
    {
        return __insert(before, vector(first, last));
    }
    T* emplace(const T* before, const T& value) { return insert(before, value); }
    T* erase(const T* first, const T* last);
    T* erase(const T* place) { return erase(place, place + 1); }
    void swap(vector& other) { std::swap(*this, other); }
    bool operator==(const vector& other) const { return this->size() == other.size() && equal(this->begin(), this->end(), other.begin()); }
    bool operator!=(const vector& other) const { return !(*this == other); }
};
template <class T> using list = vector<T>;

// Sets and maps keep their elements `E` in the order of their keys.
template <class K, class E, class Order> struct __keyed : __elements<E> {
    using key_type = K;
    E* find(const K& key) const;
    size_t count(const K& key) const;
    bool contains(const K& key) const { return count(key); }
    E* lower_bound(const K& key) const;
    E* upper_bound(const K& key) const { return lower_bound(key) + count(key); }
    bool __add(const E& element);
    void __take(const initializer_list<E>& given);
    E* __place(const E& element) const;
    pair<E*, bool> insert(const E& element) { bool is_new = __add(element); return {__place(element), is_new}; }
    void insert(initializer_list<E> given) { __take(given); }
    template <class P> void insert(P first, P last) { for (; first != last; ++first) __add(*first); }
    template <class... A> pair<E*, bool> emplace(A&&... given) { return insert(E(given...)); }
    template <class... A> E* emplace_hint(const E*, A&&... given) { return emplace(given...).first; }
    size_t erase(const K& key);
};
struct __unordered {};
#define __ASCENDLINT_KEYED(name, Element, ...) name() {} \
    explicit name(size_t buckets) {} \
    name(initializer_list<Element> given) { this->__take(given); } \
    template <class P> name(P first, P last) { this->insert(first, last); }
template <class K, class Order = less<K>> struct set : __keyed<K, K, Order> { __ASCENDLINT_KEYED(set, K) };
template <class K, class... Rest> struct unordered_set : __keyed<K, K, __unordered> { __ASCENDLINT_KEYED(unordered_set, K) };
template <class K, class V, class Order> struct __mapping : __keyed<K, pair<K, V>, Order> {
    using mapped_type = V;
    using Entry = pair<K, V>;
    V& operator[](const K& key);
    V& at(const K& key) const;
};
template <class K, class V, class Order = less<K>> struct map : __mapping<K, V, Order> {
    using Entry = pair<K, V>;
    __ASCENDLINT_KEYED(map, Entry)
};
template <class K, class V, class... Rest> struct unordered_map : __mapping<K, V, __unordered> {
    using Entry = pair<K, V>;
    __ASCENDLINT_KEYED(unordered_map, Entry)
};

template <class A, class B> bool operator==(const pair<A, B>& a, const pair<A, B>& b) { return a.first == b.first && a.second == b.second; }
template <class A, class B> bool operator!=(const pair<A, B>& a, const pair<A, B>& b) { return !(a == b); }
template <class A, class B> bool operator<(const pair<A, B>& a, const pair<A, B>& b)
{
    return a.first < b.first || (!(b.first < a.first) && a.second < b.second);
}
template <class... A, class... B> bool operator==(const tuple<A...>& a, const tuple<B...>& b)
{
    if constexpr (sizeof...(A) == 0) return true;
    else return a.head == b.head && a.tail == b.tail;
}
template <class... A, class... B> bool operator!=(const tuple<A...>& a, const tuple<B...>& b) { return !(a == b); }
template <class... A, class... B> bool operator<(const tuple<A...>& a, const tuple<B...>& b)
{
    if constexpr (sizeof...(A) == 0) return false;
    else return a.head < b.head || (!(b.head < a.head) && a.tail < b.tail);
}
template <class T, size_t N> bool operator==(const array<T, N>& a, const array<T, N>& b) { return equal(a.begin(), a.end(), b.begin()); }
template <class T, size_t N> bool operator!=(const array<T, N>& a, const array<T, N>& b) { return !(a == b); }

// Algorithms

template <class T, size_t N> T* begin(T (&items)[N]) { return items; }
template <class T, size_t N> T* end(T (&items)[N]) { return items + N; }
template <class C, class = enable_if_t<is_class_v<C>>> auto begin(const C& whole) { return whole.begin(); }
template <class C, class = enable_if_t<is_class_v<C>>> auto end(const C& whole) { return whole.end(); }
template <class C, class = enable_if_t<is_class_v<C>>> size_t size(const C& whole) { return whole.size(); }
template <class P> long distance(P first, P last) { return last - first; }
template <class P> P next(P place, long count = 1) { return place + count; }
template <class P> P prev(P place, long count = 1) { return place - count; }
template <class C> struct back_insert_iterator {
    C* whole;
    template <class T> void operator=(const T& value) { whole->push_back(value); }
    back_insert_iterator& operator*() { return *this; }
    back_insert_iterator& operator++() { return *this; }
};
template <class C> back_insert_iterator<C> back_inserter(C& whole) { return {&whole}; }

template <class P, class F> P find_if(P first, P last, F holds) { while (first != last && !holds(*first)) ++first; return first; }
template <class P, class T> P find(P first, P last, const T& value) { while (first != last && !(*first == value)) ++first; return first; }
template <class P, class F> bool any_of(P first, P last, F holds) { return find_if(first, last, holds) != last; }
template <class P, class F> bool none_of(P first, P last, F holds) { return !any_of(first, last, holds); }
template <class P, class F> bool all_of(P first, P last, F holds) { while (first != last && holds(*first)) ++first; return first == last; }
template <class P, class F> long count_if(P first, P last, F holds) { long n = 0; for (; first != last; ++first) n += !!holds(*first); return n; }
template <class P, class T> long count(P first, P last, const T& value) { long n = 0; for (; first != last; ++first) n += *first == value; return n; }
template <class P, class F> F for_each(P first, P last, F use) { for (; first != last; ++first) use(*first); return use; }
template <class P, class Q> bool equal(P first, P last, Q other) { for (; first != last && *first == *other; ++first) ++other; return first == last; }
template <class P, class Q> bool equal(P first, P last, Q other, Q end) { return last - first == end - other && equal(first, last, other); }
template <class P, class Q> Q copy(P first, P last, Q to) { for (; first != last; ++first, ++to) *to = *first; return to; }
template <class P, class N, class Q> Q copy_n(P first, N count, Q to) { return copy(first, first + count, to); }
template <class P, class Q, class F> Q transform(P first, P last, Q to, F change) { for (; first != last; ++first, ++to) *to = change(*first); return to; }
template <class P, class T> void fill(P first, P last, const T& value) { for (; first != last; ++first) *first = value; }
template <class P, class N, class T> void fill_n(P first, N count, const T& value) { fill(first, first + count, value); }
template <class P, class T> void iota(P first, P last, T value) { for (; first != last; ++first, ++value) *first = value; }
template <class P, class T, class F = plus<>> T accumulate(P first, P last, T total, F join = F())
{
    for (; first != last; ++first) total = join(total, *first);
    return total;
}
template <class P> void reverse(P first, P last) { for (; last - first > 1; ++first) swap(*first, *--last); }
template <class P, class F> P remove_if(P first, P last, F holds) { P to = first; for (; first != last; ++first) if (!holds(*first)) *to++ = *first; return to; }
template <class P> P unique(P first, P last)
{
    P to = first;
    for (P each = first; each != last; ++each) if (to == first || !(*(to - 1) == *each)) *to++ = *each;
    return to;
}
template <class P, class F = less<>> P min_element(P first, P last, F before = F())
{
    P best = first;
    for (; first != last; ++first) if (before(*first, *best)) best = first;
    return best;
}
template <class P, class F = less<>> P max_element(P first, P last, F before = F())
{
    P best = first;
    for (; first != last; ++first) if (before(*best, *first)) best = first;
    return best;
}
template <class P, class T> P lower_bound(P first, P last, const T& value) { while (first != last && *first < value) ++first; return first; }
template <class P, class T> P upper_bound(P first, P last, const T& value) { while (first != last && !(value < *first)) ++first; return first; }
template <class P, class F = less<>> void stable_sort(P first, P last, F before = F())
{
    for (long done = 1; done < last - first; ++done) {
        for (long at = done; at > 0 && before(*(first + at), *(first + (at - 1))); --at) swap(*(first + at), *(first + (at - 1)));
    }
}
// libstdc++ sorts up to 16 elements by insertion. Past that, the order of equal elements is its own.
void __order_of_ties();
template <class P, class F = less<>> void sort(P first, P last, F before = F())
{
    stable_sort(first, last, before);
    if constexpr (!is_same_v<F, less<>>) {
        for (long at = 1; last - first > 16 && at < last - first; ++at) if (!before(*(first + (at - 1)), *(first + at))) __order_of_ties();
    }
}
template <class T> T min(initializer_list<T> given) { return *min_element(given.begin(), given.end()); }
template <class T> T max(initializer_list<T> given) { return *max_element(given.begin(), given.end()); }

// Smart pointers never free anything, and a run has one thread.

template <class T, class Deleter = void> struct unique_ptr {
    using Element = remove_extent_t<T>;
    Element* held = nullptr;
    unique_ptr() {}
    unique_ptr(nullptr_t) {}
    explicit unique_ptr(Element* given) : held(given) {}
    template <class Free> unique_ptr(Element* given, Free) : held(given) {}
    template <class U> unique_ptr(const unique_ptr<U>& other) : held(other.held) {}
    void reset(Element* given = nullptr) { held = given; }
    Element* release() { Element* was = held; held = nullptr; return was; }
    Element* get() const { return held; }
    Element* operator->() const { return held; }
    Element& operator*() const { return *held; }
    Element& operator[](size_t index) const { return held[index]; }
    explicit operator bool() const { return held != nullptr; }
    bool operator==(nullptr_t) const { return held == nullptr; }
    bool operator!=(nullptr_t) const { return held != nullptr; }
};
template <class T> bool operator==(nullptr_t, const unique_ptr<T>& given) { return !given.held; }
template <class T> bool operator!=(nullptr_t, const unique_ptr<T>& given) { return given.held; }
template <class T> using shared_ptr = unique_ptr<T>;
template <class T, class... A> unique_ptr<T> make_unique(A&&... given) { return unique_ptr<T>(new T(given...)); }
template <class T, class... A> unique_ptr<T> make_shared(A&&... given) { return unique_ptr<T>(new T(given...)); }
template <class T, class U> unique_ptr<T> static_pointer_cast(const unique_ptr<U>& given) { return unique_ptr<T>(static_cast<T*>(given.held)); }
template <class T, class U> unique_ptr<T> dynamic_pointer_cast(const unique_ptr<U>& given) { return static_pointer_cast<T>(given); }

template <class Signature> struct function {
    void (*held)() = nullptr;
    function() {}
    template <class F, class = enable_if_t<!is_same_v<F, function>>> function(F given) : held(given) {}
    template <class... A> auto operator()(A&&... given) const { return held(given...); }
    explicit operator bool() const { return held != nullptr; }
    bool operator==(nullptr_t) const { return held == nullptr; }
    bool operator!=(nullptr_t) const { return held != nullptr; }
};
template <class F, class T> auto bind(F method, T* owner) { return [=]() { return (owner->*method)(); }; }

template <class T> struct optional {
    T held{};
    bool is_set = false;
    optional() {}
    optional(nothrow_t) {}
    optional(const T& given) : held(given), is_set(true) {}
    bool has_value() const { return is_set; }
    explicit operator bool() const { return is_set; }
    T& value() { if (!is_set) __throws(); return held; }
    T& operator*() { return value(); }
    T* operator->() { return &value(); }
    T value_or(const T& other) const { return is_set ? held : other; }
};
constexpr nothrow_t nullopt{};
void __throws();

struct mutex { void lock() {} void unlock() {} };
using shared_mutex = mutex;
using recursive_mutex = mutex;
template <class T> struct lock_guard { lock_guard(T&) {} void lock() {} void unlock() {} };
template <class T> using unique_lock = lock_guard<T>;
template <class T> using shared_lock = lock_guard<T>;

} // namespace std
