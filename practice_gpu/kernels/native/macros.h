// The macros with which NVRTC 12.9 describes itself and a T4. g++'s own are switched off (-undef),
// so that each #if takes the branch that it takes on that GPU.
#pragma once

#undef _GNU_SOURCE
#undef __STDC_UTF_16__
#undef __STDC_UTF_32__

#define __CUDA_ARCH__ 750
#define __CUDA_ARCH_LIST__ __CUDA_ARCH__
#define __CUDA_MINIMUM_ARCH__ __CUDA_ARCH__
#define __CUDACC__ 1
#define __CUDACC_RTC__ 1
#define __CUDANVVM__ 1
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 9
#define __CUDACC_VER_BUILD__ 86
#define __CUDA_API_VER_MAJOR__ __CUDACC_VER_MAJOR__
#define __CUDA_API_VER_MINOR__ __CUDACC_VER_MINOR__
#define CUDART_VERSION 12090
#define __CUDART_API_VERSION CUDART_VERSION
#define __NVCC_DIAG_PRAGMA_SUPPORT__ 1
#define __EDG__ 1
#define __EDG_VERSION__ 606
#define __LP64__ 1
#define __EXCEPTIONS 1
#define __PRAGMA_REDEFINE_EXTNAME 1

// options.py defines this for --use_fast_math.
#ifndef __USE_FAST_MATH__
#define __USE_FAST_MATH__ 0
#endif
#define __CUDA_PREC_DIV (!__USE_FAST_MATH__)
#define __CUDA_PREC_SQRT (!__USE_FAST_MATH__)
#define __CUDA_FTZ 1

// The features of C++, by the standard that --std chooses.
#define __cpp_alias_templates 200704L
#define __cpp_attributes 200809L
#define __cpp_decltype 200707L
#define __cpp_delegating_constructors 200604L
#define __cpp_exceptions 199711L
#define __cpp_inheriting_constructors 201511L
#define __cpp_initializer_lists 200806L
#define __cpp_lambdas 200907L
#define __cpp_nsdmi 200809L
#define __cpp_raw_strings 200710L
#define __cpp_ref_qualifiers 200710L
#define __cpp_rtti 199711L
#define __cpp_rvalue_references 200610L
#define __cpp_threadsafe_static_init 200806L
#define __cpp_unicode_characters 200704L
#define __cpp_unicode_literals 200710L
#define __cpp_user_defined_literals 200809L
#define __cpp_variadic_templates 200704L
#if __cplusplus >= 201402L
#define __cpp_aggregate_nsdmi 201304L
#define __cpp_binary_literals 201304L
#define __cpp_decltype_auto 201304L
#define __cpp_generic_lambdas 201304L
#define __cpp_init_captures 201304L
#define __cpp_return_type_deduction 201304L
#define __cpp_sized_deallocation 201309L
#define __cpp_template_template_args 201611L
#define __cpp_variable_templates 201304L
#endif
#if __cplusplus >= 201703L
#define __STDCPP_DEFAULT_NEW_ALIGNMENT__ 16ul
#define __cpp_aggregate_bases 201603L
#define __cpp_aligned_new 201606L
#define __cpp_capture_star_this 201603L
#define __cpp_deduction_guides 201703L
#define __cpp_enumerator_attributes 201411L
#define __cpp_fold_expressions 201603L
#define __cpp_guaranteed_copy_elision 201606L
#define __cpp_hex_float 201603L
#define __cpp_if_constexpr 201606L
#define __cpp_inline_variables 201606L
#define __cpp_namespace_attributes 201411L
#define __cpp_nested_namespace_definitions 201411L
#define __cpp_noexcept_function_type 201510L
#define __cpp_nontype_template_args 201411L
#define __cpp_nontype_template_parameter_auto 201606L
#define __cpp_structured_bindings 201606L
#define __cpp_variadic_using 201611L
#endif
#define __cpp_constexpr \
    (__cplusplus >= 201703L ? 201603L : __cplusplus >= 201402L ? 201304L : 200704L)
#define __cpp_range_based_for (__cplusplus >= 201703L ? 201603L : 200907L)
#define __cpp_static_assert (__cplusplus >= 201703L ? 201411L : 200410L)
