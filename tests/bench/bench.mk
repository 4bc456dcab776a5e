# make bench         lockbroker against its peers, then wake-ups and long queues; about 4 minutes
#   ONLY='many hot'                of: many pipelined hot lone wake queue
#   TARGETS='lockbroker baseline'  of those and: private cluster two-daemons setnx poolcounter
#   ROUNDS=5 ROUND_SECONDS=1.5
#
# make bench-scale   each limit at a tenth and at full size; about 5 minutes, and 10 for the churn
#   ONLY='holds idle'              of: holds idle drop-one drop-many flood churn
#   SIZE=0.1                       shrinks every count and span by this factor
#   LEASE_SECONDS=30
#
# Both take REDIS_SERVER=PATH (7.0 or later for `cluster`), and leave their tables, samples and chart in build/bench.

LOADGEN := $(BUILD)/loadgen
BENCH    = python3 -B tests/bench/$(1).py --build $(BUILD) $(if $(ONLY),--only $(ONLY))

.PHONY: bench bench-scale

bench: all $(LOADGEN) | have-bench-packages
	@$(call BENCH,compare) $(if $(TARGETS),--targets $(TARGETS)) \
	    $(if $(ROUNDS),--rounds $(ROUNDS)) $(if $(ROUND_SECONDS),--seconds $(ROUND_SECONDS))

bench-scale: all $(LOADGEN)
	@$(call BENCH,scale) $(if $(SIZE),--size $(SIZE)) \
	    $(if $(LEASE_SECONDS),--lease $(LEASE_SECONDS))

$(LOADGEN): $(call objects,tests/bench/loadgen.c tests/bench/peers.c) $(ARCHIVE)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(ALL_LDLIBS)
