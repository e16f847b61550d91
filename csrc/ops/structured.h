// The functional, in-place and out= forms of a structured operator. ATen's meta function checks
// the arguments and shapes the outputs, so all of that equals the CPU's.
#pragma once

#include <ATen/NativeFunctions.h>
#include <ATen/TensorIterator.h>

#include "csrc/ops/register.h"
#include "csrc/runtime/compat.h"

namespace torch_ext::ops {

enum class Form : uint8_t { Functional, InPlace, Out };

// Makes, checks or resizes one output, as `form` demands.
void prepare_output(Form form, at::Tensor& output, at::IntArrayRef sizes, at::IntArrayRef strides,
                    at::TensorOptions options);

// "add.Tensor" gives "add_.Tensor".
std::string in_place_name(std::string name);

template <class Meta>
struct Structured final : Meta {
  Structured(Form form, at::Tensor first, at::Tensor second)
      : form(form), output(std::move(first)), second_output(std::move(second)) {}

  void set_output_raw_strided(int64_t index, at::IntArrayRef sizes, at::IntArrayRef strides,
                              at::TensorOptions options
                                  TORCH_EXT_IF_NAMED(, at::DimnameList names)) override {
    at::Tensor& chosen = index == 0 ? output : second_output;
    prepare_output(form, chosen, sizes, strides, options);
    TORCH_EXT_IF_NAMED(if (!names.empty()) at::namedinference::propagate_names(chosen, names);)
    if constexpr (std::is_base_of_v<at::TensorIteratorBase, Meta>) {
      Meta::set_output_raw_strided(index, sizes, strides, options TORCH_EXT_IF_NAMED(, names));
    }
  }

  // The engines write through any strides, so an output that has others needs no stand-in.
  void set_output_strided(int64_t index, at::IntArrayRef sizes, at::IntArrayRef strides,
                          at::TensorOptions options
                              TORCH_EXT_IF_NAMED(, at::DimnameList names)) override {
    set_output_raw_strided(index, sizes, strides, options TORCH_EXT_IF_NAMED(, names));
  }

  const at::Tensor& maybe_get_output(int64_t index) override {
    return index == 0 ? output : second_output;
  }

  Form form;
  at::Tensor output;
  at::Tensor second_output;
};

template <class Meta, class Method = decltype(&Meta::meta)>
struct StructuredForms;

template <class Meta, class Precomputed, class First, class... Rest>
struct StructuredForms<Meta, Precomputed (Meta::*)(First, Rest...)> {
  template <int kOutputs, class Run>
  static void add(torch::Library& library, const std::string& name, const char* out_name, Run run) {
    const auto call = [run](Form form, at::Tensor out, at::Tensor second_out, First first,
                            Rest... rest) {
      Structured<Meta> op(form, std::move(out), std::move(second_out));
      op.meta(first, rest...);
      run(op, first, rest...);
      if constexpr (kOutputs == 1) {
        return std::move(op.output);
      } else {
        return std::tuple(std::move(op.output), std::move(op.second_output));
      }
    };
    add_kernel(library, name, [call](First first, Rest... rest) {
      return call(Form::Functional, {}, {}, first, rest...);
    });
    if constexpr (kOutputs == 1) {
      add_kernel(library, out_name,
                 [call](First first, Rest... rest, at::Tensor& out) -> at::Tensor& {
                   call(Form::Out, out, {}, first, rest...);
                   return out;
                 });
    } else {
      add_kernel(library, out_name,
                 [call](First first, Rest... rest, at::Tensor& out, at::Tensor& second_out) {
                   call(Form::Out, out, second_out, first, rest...);
                   return std::tie(out, second_out);
                 });
    }
    if constexpr (kOutputs == 1 && std::is_same_v<First, const at::Tensor&>) {
      if (!find_operator(in_place_name(name))) return;
      add_kernel(library, in_place_name(name),
                 [call](at::Tensor& self, Rest... rest) -> at::Tensor& {
                   call(Form::InPlace, self, {}, self, rest...);
                   return self;
                 });
    }
  }
};

// `run` takes the Structured<Meta> after its meta function has run, then the operator's arguments.
template <class Meta, int kOutputs = 1, class Run>
void structured(torch::Library& library, const char* name, const char* out_name, Run run) {
  StructuredForms<Meta>::template add<kOutputs>(library, name, out_name, std::move(run));
}

// The base of a meta function for an operator that ATen gives none.
struct OwnMeta : at::impl::MetaBase {
  void shape(at::IntArrayRef sizes, const at::Tensor& like,
             at::MemoryFormat format = at::MemoryFormat::Contiguous) {
    set_output_raw_strided(0, sizes, {},
                           like.options().memory_format(format) TORCH_EXT_IF_NAMED(, {}));
  }
};

// Registers `name` and its out= form, whose overload is `overload`.
template <class Meta, int kOutputs = 1, class Run>
void structured_as(torch::Library& library, const std::string& name, const char* overload,
                   Run run) {
  structured<Meta, kOutputs>(library, name.c_str(), (name + "." + overload).c_str(), run);
}

}  // namespace torch_ext::ops
