torch_scripts = \
	tests/torch/recordings.sh \
	tests/torch/rules.sh
TESTS += $(torch_scripts)
EXTRA_DIST += $(torch_scripts)
