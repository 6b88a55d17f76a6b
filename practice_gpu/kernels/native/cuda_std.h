// The three names of the C++ library that NVRTC has without an #include.
#pragma once

namespace _practice {

template <class T>
struct Plain {
    typedef T type;
};
template <class T>
struct Plain<T&> : Plain<T> {};
template <class T>
struct Plain<T&&> : Plain<T> {};

}  // namespace _practice

namespace std {

template <class T>
constexpr typename _practice::Plain<T>::type&& move(T&& value) {
    return static_cast<typename _practice::Plain<T>::type&&>(value);
}

template <class T>
constexpr T&& forward(typename _practice::Plain<T>::type& value) {
    return static_cast<T&&>(value);
}

// g++ fills in the two members itself, and expects them in this order.
template <class T>
class initializer_list {
    const T* _first;
    size_t _count;

  public:
    constexpr initializer_list() : _first(0), _count(0) {}
    constexpr size_t size() const { return _count; }
    constexpr const T* begin() const { return _first; }
    constexpr const T* end() const { return _first + _count; }
};

}  // namespace std
