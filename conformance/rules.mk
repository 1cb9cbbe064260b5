# Tests. Included by the Makefile at the top.

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard conformance/unit/*.c))

$(UNIT_TESTS): %: %.o $(BUILD)/libagentsbx.a
	$(LINK) -o $@ $^ $(LIBRARY_LIBS) -lcmocka

-include $(UNIT_TESTS:=.d)
