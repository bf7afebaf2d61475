/* Builds one of the kernels in fixtures/opencl, runs it and checks its results.
 * Usage: host SOURCE BUILD_OPTIONS KERNEL */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ITEMS = 1024, GROUP = 64 };

static cl_context context;
static cl_command_queue queue;
static cl_kernel kernel;
static cl_int status;

static void fail(const char *what, long number) {
  fprintf(stderr, "%s: %ld\n", what, number);
  exit(1);
}

static void check(const char *what, cl_int code) {
  if (code != CL_SUCCESS) fail(what, code);
}

static void build(const char *path, const char *options, const char *name) {
  static char source[1 << 16], log[1 << 16];
  const char *sources = source;
  FILE *file = fopen(path, "r");
  if (!file || !fread(source, 1, sizeof source - 1, file)) fail("cannot read the source", 0);
  fclose(file);

  cl_platform_id platform;
  cl_device_id device;
  check("no platform", clGetPlatformIDs(1, &platform, NULL));
  check("no device", clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
  check("no context", status);
  queue = clCreateCommandQueue(context, device, 0, &status);
  check("no queue", status);
  cl_program program = clCreateProgramWithSource(context, 1, &sources, NULL, &status);
  check("no program", status);
  status = clBuildProgram(program, 1, &device, options, NULL, NULL);
  clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
  check(log, status);
  kernel = clCreateKernel(program, name, &status);
  check("no such kernel", status);
}

static cl_mem pass_buffer(cl_uint index, void *data, size_t size) {
  cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, size, data, &status);
  check("no buffer", status);
  check("bad argument", clSetKernelArg(kernel, index, sizeof buffer, &buffer));
  return buffer;
}

/* Every kernel reads its first argument and changes its second. */
static void run(void *in, size_t in_size, void *out, size_t out_size) {
  const size_t items = ITEMS, group = GROUP;
  pass_buffer(0, in, in_size);
  cl_mem result = pass_buffer(1, out, out_size);
  check("no run", clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL));
  check("no result", clEnqueueReadBuffer(queue, result, CL_TRUE, 0, out_size, out, 0, NULL, NULL));
}

/* The floats below are small multiples of 1/32, so no operation on them rounds. */
static void saxpy(void) {
  static float x[ITEMS], y[ITEMS];
  const float a = 2.5f;
  const cl_uint n = ITEMS - 5;
  for (int i = 0; i < ITEMS; i++) x[i] = i, y[i] = 7 - i;
  check("bad argument", clSetKernelArg(kernel, 2, sizeof a, &a));
  check("bad argument", clSetKernelArg(kernel, 3, sizeof n, &n));
  run(x, sizeof x, y, sizeof y);
  for (int i = 0; i < ITEMS; i++)
    if (y[i] != (i < (int)n ? a * i : 0) + (7 - i)) fail("wrong element", i);
}

static void vectors(void) {
  static float in[ITEMS][4], out[ITEMS][4];
  const float bias[4] = {1, 2, 3, 4.5f};
  for (int i = 0; i < 4 * ITEMS; i++) in[i / 4][i % 4] = (i % 101 - 50) / 4.0f;
  run(in, sizeof in, out, sizeof out);
  for (int i = 0; i < ITEMS; i++) {
    float expected[4], dot = 0;
    for (int lane = 0; lane < 4; lane++) {
      const float v = in[i][lane];
      expected[lane] = (v * v - bias[lane]) / 2 + (int)v;
      dot += v * bias[lane];
    }
    expected[3] = expected[0];
    expected[0] = dot;
    for (int lane = 0; lane < 4; lane++)
      if (out[i][lane] != expected[lane]) fail("wrong element", 4 * i + lane);
  }
}

static void reduction(void) {
  static cl_int in[ITEMS], sums[ITEMS / GROUP], expected[ITEMS / GROUP];
  for (int i = 0; i < ITEMS; i++) expected[i / GROUP] += in[i] = i * i % 97 - 40;
  run(in, sizeof in, sums, sizeof sums);
  for (int i = 0; i < ITEMS / GROUP; i++)
    if (sums[i] != expected[i]) fail("wrong sum", i);
}

static void histogram(void) {
  static cl_uchar bytes[ITEMS];
  static cl_uint bins[256], expected[256];
  for (int i = 0; i < ITEMS; i++) expected[bytes[i] = i * i % 251]++;
  run(bytes, sizeof bytes, bins, sizeof bins);
  for (int i = 0; i < 256; i++)
    if (bins[i] != expected[i]) fail("wrong bin", i);
}

int main(int argc, char **argv) {
  if (argc != 4) fail("wrong number of arguments", argc - 1);
  build(argv[1], argv[2], argv[3]);
  if (!strcmp(argv[3], "saxpy")) saxpy();
  else if (!strcmp(argv[3], "vectors")) vectors();
  else if (!strcmp(argv[3], "reduction")) reduction();
  else if (!strcmp(argv[3], "histogram")) histogram();
  else fail("no check for this kernel", 0);
  return 0;
}
