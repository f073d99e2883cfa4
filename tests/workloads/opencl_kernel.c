/* Runs one OpenCL kernel, built with debug data, on the first device. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

static const char *source = "kernel void spin(global uint *out)\n"
			    "{\n"
			    "  uint x = get_global_id(0);\n"
			    "  for (uint i = 0; i < 1000000; i++)\n"
			    "    x = x * x + i;\n"
			    "  out[get_global_id(0)] = x;\n"
			    "}\n";

int main(void)
{
	cl_platform_id platform;
	cl_device_id device;
	size_t items = 128;

	if (clGetPlatformIDs(1, &platform, NULL) ||
	    clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL))
		return 77;
	cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
	cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
	cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);

	if (clBuildProgram(program, 1, &device, "-g", NULL, NULL))
		return 1;
	cl_kernel kernel = clCreateKernel(program, "spin", NULL);
	cl_mem out = clCreateBuffer(context, CL_MEM_WRITE_ONLY, items * sizeof(cl_uint), NULL, NULL);

	return clSetKernelArg(kernel, 0, sizeof(out), &out) ||
	       clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL) || clFinish(queue);
}
