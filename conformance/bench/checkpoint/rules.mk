# make bench-checkpoint   checkpoint and restore beside runc's, in the VM; BENCH=--quick only shows
#                         that it runs

.PHONY: bench-checkpoint

bench-checkpoint: all test-tools
	conformance/vm/run conformance/lib/enter conformance/bench/checkpoint/run $(BENCH)
