AM_TESTS_ENVIRONMENT += export WITH_CUDA='$(have_cuda)';

gpu_shell_tests = \
	tests/gpu/hardware.sh \
	tests/gpu/record_cupti.sh \
	tests/gpu/record_pytorch.sh \
	tests/gpu/recordings.sh \
	tests/gpu/virtual.sh
TESTS += $(gpu_shell_tests)
EXTRA_DIST += $(gpu_shell_tests) tests/gpu/any_driver.sh tests/gpu/fake-torch/torch.py \
	tests/gpu/own_history.py tests/gpu/pools_and_graphs.cu

check_PROGRAMS += tests/gpu/costs.test
tests_gpu_costs_test_SOURCES = tests/gpu/costs.c
TESTS += tests/gpu/costs.test

if WITH_CUDA
check_PROGRAMS += tests/gpu/scripted-cupti
endif
tests_gpu_scripted_cupti_SOURCES = tests/gpu/scripted_cupti.c
tests_gpu_scripted_cupti_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS)
tests_gpu_scripted_cupti_LDFLAGS = -export-dynamic -Wl,-soname,libcupti.so.13
tests_gpu_scripted_cupti_LDADD =
