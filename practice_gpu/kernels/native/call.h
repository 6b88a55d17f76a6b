// Calls a kernel of any signature, and tells Python what that signature is.
#pragma once

namespace _practice {

// NumPy's `dtype.kind` and size for a C type; 'v' is void and '?' is anything else.
template <class T>
struct Type {
    enum { kind = '?', size = 0, writable = true };
};
template <>
struct Type<void> {
    enum { kind = 'v', size = 0, writable = true };
};

// The same for what a pointer points to. An array of float4 is an array of floats to Python.
template <class T>
struct Target : Type<T> {};
template <class T>
struct Target<const T> : Target<T> {
    enum { writable = false };
};
template <class T>
struct Target<volatile T> : Target<T> {};
template <class T>
struct Target<const volatile T> : Target<const T> {};

#define _PRACTICE_TYPE(T, letter)                                  \
    template <>                                                    \
    struct Type<T> {                                               \
        enum { kind = letter, size = sizeof(T), writable = true }; \
    };

_PRACTICE_TYPE(bool, 'b') _PRACTICE_TYPE(char, 'i')
_PRACTICE_TYPE(float, 'f') _PRACTICE_TYPE(double, 'f')
_PRACTICE_TYPE(signed char, 'i') _PRACTICE_TYPE(unsigned char, 'u')
_PRACTICE_TYPE(short, 'i') _PRACTICE_TYPE(unsigned short, 'u')
_PRACTICE_TYPE(int, 'i') _PRACTICE_TYPE(unsigned, 'u')
_PRACTICE_TYPE(long, 'i') _PRACTICE_TYPE(unsigned long, 'u')
_PRACTICE_TYPE(long long, 'i') _PRACTICE_TYPE(unsigned long long, 'u')

template <class T>
struct Parameter {
    static void describe() { describe_parameter(Type<T>::kind, Type<T>::size, false, false); }
};
template <class T>
struct Parameter<T*> {
    static void describe() {
        describe_parameter(Target<T>::kind, Target<T>::size, true, Target<T>::writable);
    }
};

template <class... Parameters>
void describe(void (*)(Parameters...)) {
    int in_order[] = {0, (Parameter<Parameters>::describe(), 0)...};
}

template <class T>
_PRACTICE_UNCHECKED T argument(int position) {
    alignas(T) char bytes[sizeof(T)];
    read_argument(position, bytes, sizeof(T));
    return *(T*)bytes;
}

template <int... positions>
struct Positions {};
template <int count, int... positions>
struct Count : Count<count - 1, count - 1, positions...> {};
template <int... positions>
struct Count<0, positions...> : Positions<positions...> {};

template <class... Parameters, int... positions>
void call_with(void (*kernel)(Parameters...), Positions<positions...>) {
    kernel(argument<Parameters>(positions)...);
}

template <class... Parameters>
void call(void (*kernel)(Parameters...)) {
    call_with(kernel, Count<sizeof...(Parameters)>());
}

}  // namespace _practice
