# The credential proxy is the only program that links OpenSSL.

PROGRAMS += $(BUILD)/agentsbx-proxy

$(BUILD)/libproxy.a: $(filter-out %/main.o,$(PROXY_OBJECTS))
	rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/agentsbx-proxy: $(BUILD)/runtime/proxy/main.o $(BUILD)/libproxy.a $(BUILD)/libagentsbx.a
	$(LINK) -o $@ $^ -Wl,--as-needed $(LIBRARY_LIBS) $(OPENSSL_LIBS)
