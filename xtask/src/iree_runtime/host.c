/* Runs one native module inside IREE's runtime, beside IREE's own hal_inline module and the module
   of yielding imports that IREE's tests use.

     host exports NAME...
         calls each export, and prints "NAME: ok" or "NAME: error: MESSAGE"
     host call NAME REPEAT FOLDER [SHAPExTYPE FILE]...
         calls one export on tensors, writes the bytes of result N to FOLDER/resultN, then calls
         it REPEAT times more and prints the processor time of those calls in nanoseconds */

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "iree/hal/api.h"
#include "iree/modules/hal/inline/module.h"
#include "iree/vm/api.h"

/* This header is meant for C++, where IREE_SV may start a static table. */
#undef IREE_SV
#define IREE_SV IREE_SVL
#include "iree/vm/testing/yieldable_test_module.h"

/* Defined beside the module under test. */
iree_status_t create_module(iree_vm_instance_t *instance, iree_allocator_t allocator,
                            iree_vm_module_t **module);

enum { YIELDING, HAL_INLINE, UNDER_TEST, MODULE_COUNT, MAX_RANK = 8 };

static iree_hal_allocator_t *tensors;
static iree_vm_module_t *modules[MODULE_COUNT];
static iree_vm_context_t *context;

static void require(int condition, const char *subject) {
  if (condition) return;
  perror(subject);
  exit(1);
}

static iree_vm_function_t find(const char *name) {
  iree_vm_function_t function;
  IREE_CHECK_OK(iree_vm_module_lookup_function_by_name(
      modules[UNDER_TEST], IREE_VM_FUNCTION_LINKAGE_EXPORT, iree_make_cstring_view(name),
      &function));
  return function;
}

static iree_vm_list_t *new_list(void) {
  iree_vm_list_t *list;
  IREE_CHECK_OK(
      iree_vm_list_create(iree_vm_make_undefined_type_def(), 4, iree_allocator_system(), &list));
  return list;
}

static iree_status_t invoke(iree_vm_function_t function, iree_vm_list_t *inputs,
                            iree_vm_list_t *outputs) {
  return iree_vm_invoke(context, function, IREE_VM_INVOCATION_FLAG_NONE, NULL, inputs, outputs,
                        iree_allocator_system());
}

static void run_export(const char *name) {
  iree_vm_list_t *outputs = new_list();
  iree_status_t status = invoke(find(name), NULL, outputs);
  if (iree_status_is_ok(status)) {
    printf("%s: ok\n", name);
  } else {
    printf("%s: error: %s\n", name, iree_status_code_string(iree_status_consume_code(status)));
  }
  fflush(stdout);
  iree_vm_list_release(outputs);
}

static iree_vm_ref_t read_tensor(const char *type, const char *path) {
  iree_hal_dim_t shape[MAX_RANK];
  iree_host_size_t rank;
  iree_hal_element_type_t element;
  IREE_CHECK_OK(iree_hal_parse_shape_and_element_type(iree_make_cstring_view(type), MAX_RANK,
                                                      &rank, shape, &element));
  const iree_hal_encoding_type_t dense = IREE_HAL_ENCODING_TYPE_DENSE_ROW_MAJOR;
  iree_device_size_t size;
  IREE_CHECK_OK(iree_hal_buffer_compute_view_size(rank, shape, element, dense, &size));

  iree_hal_buffer_params_t params = {
      .type = IREE_HAL_MEMORY_TYPE_HOST_LOCAL,
      .usage = IREE_HAL_BUFFER_USAGE_DEFAULT | IREE_HAL_BUFFER_USAGE_MAPPING,
  };
  iree_hal_buffer_t *buffer;
  IREE_CHECK_OK(iree_hal_allocator_allocate_buffer(tensors, params, size, &buffer));
  void *bytes = malloc(size);
  FILE *file = fopen(path, "rb");
  require(bytes && file && fread(bytes, 1, size, file) == size && fclose(file) == 0, path);
  IREE_CHECK_OK(iree_hal_buffer_map_write(buffer, 0, bytes, size));
  free(bytes);

  iree_hal_buffer_view_t *view;
  IREE_CHECK_OK(iree_hal_buffer_view_create(buffer, rank, shape, element, dense,
                                            iree_allocator_system(), &view));
  iree_hal_buffer_release(buffer);
  return iree_hal_buffer_view_move_ref(view);
}

static void write_tensor(iree_hal_buffer_view_t *view, const char *path) {
  iree_device_size_t size = iree_hal_buffer_view_byte_length(view);
  void *bytes = malloc(size);
  FILE *file = fopen(path, "wb");
  require(bytes && file, path);
  IREE_CHECK_OK(iree_hal_buffer_map_read(iree_hal_buffer_view_buffer(view), 0, bytes, size));
  require(fwrite(bytes, 1, size, file) == size && fclose(file) == 0, path);
  free(bytes);
}

static void run_call(const char *name, long repeat, const char *folder, char **arguments) {
  iree_vm_function_t function = find(name);
  iree_vm_list_t *inputs = new_list(), *outputs = new_list();
  for (; *arguments; arguments += 2) {
    iree_vm_ref_t tensor = read_tensor(arguments[0], arguments[1]);
    IREE_CHECK_OK(iree_vm_list_push_ref_move(inputs, &tensor));
  }
  IREE_CHECK_OK(invoke(function, inputs, outputs));
  for (size_t i = 0; i < iree_vm_list_size(outputs); ++i) {
    char path[FILENAME_MAX];
    snprintf(path, sizeof path, "%s/result%zu", folder, i);
    write_tensor(iree_vm_list_get_buffer_view_assign(outputs, i), path);
  }
  clock_t start = clock();
  for (long i = 0; i < repeat; ++i) {
    IREE_CHECK_OK(invoke(function, inputs, outputs));
  }
  printf("%.0f\n", (double)(clock() - start) * 1e9 / CLOCKS_PER_SEC);
  iree_vm_list_release(inputs);
  iree_vm_list_release(outputs);
}

int main(int argc, char **argv) {
  iree_allocator_t heap = iree_allocator_system();
  iree_vm_instance_t *instance;
  IREE_CHECK_OK(iree_vm_instance_create(IREE_VM_TYPE_CAPACITY_DEFAULT, heap, &instance));
  IREE_CHECK_OK(iree_hal_module_register_inline_types(instance));
  IREE_CHECK_OK(iree_hal_allocator_create_heap(iree_string_view_empty(), heap, heap, &tensors));
  IREE_CHECK_OK(yieldable_test_module_create(instance, heap, &modules[YIELDING]));
  IREE_CHECK_OK(iree_hal_inline_module_create(instance, IREE_HAL_INLINE_MODULE_FLAG_NONE,
                                              iree_hal_module_debug_sink_null(), tensors, heap,
                                              &modules[HAL_INLINE]));
  IREE_CHECK_OK(create_module(instance, heap, &modules[UNDER_TEST]));
  IREE_CHECK_OK(iree_vm_context_create_with_modules(instance, IREE_VM_CONTEXT_FLAG_NONE,
                                                    MODULE_COUNT, modules, heap, &context));

  if (strcmp(argv[1], "call") == 0) {
    run_call(argv[2], atol(argv[3]), argv[4], argv + 5);
  } else {
    for (int i = 2; i < argc; ++i) run_export(argv[i]);
  }

  iree_vm_context_release(context);
  for (int i = 0; i < MODULE_COUNT; ++i) iree_vm_module_release(modules[i]);
  iree_hal_allocator_release(tensors);
  iree_vm_instance_release(instance);
  return 0;
}
