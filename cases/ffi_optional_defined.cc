// Optional::defined() went missing from tvm-ffi, came back, and went missing again.
#include <tvm/ffi/container/array.h>
#include <tvm/ffi/optional.h>

int main() {
  tvm::ffi::Optional<tvm::ffi::Array<int>> empty;
  return empty.defined();
}
